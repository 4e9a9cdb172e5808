import type { Rule, RuleList } from '#contract/permissions'
import { gitCall } from '../commands/git'
import {
  isDestructive,
  opensEverything,
  runsAnything,
  runsItsInput,
  subcommandLength,
} from '../commands/programs'
import type { CommandStep, Word } from '../shell/types'
import { isLiteral } from '../shell/words'
import { programName } from '../shell/wrappers'
import { rulesIn, specifiers } from './tool-rules'
import { literalPieces, matchesWildcards, matchesWords } from './wildcards'

export interface CommandRule {
  specifier: string
  rule: Rule
  /** The text before the first wildcard. */
  start: string
  isExact: boolean
}

const SAFE_VARIABLES =
  /^(NODE_ENV|CI|LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|GOOS|GOARCH|CGO_ENABLED)=[\w.,:=@/+-]*$|^(GIT_)?PAGER=(cat)?$/
const ONLY_EXACT = /^(watch|setsid|ionice|flock)$/

export function isSafeAssignment({ text, isKnown }: Word): boolean {
  return isKnown && SAFE_VARIABLES.test(text)
}

function findPlainStart(specifier: string): string {
  return literalPieces(specifier.replace(/:\*$/, ' *'))[0] ?? ''
}

export function commandRules(rules: readonly Rule[], list: RuleList): CommandRule[] {
  return specifiers(rules, list, 'Bash').map((found) => ({
    ...found,
    start: findPlainStart(found.specifier),
    isExact: literalPieces(found.specifier).length === 1,
  }))
}

const asTyped = (words: readonly Word[]): string => words.map(({ raw }) => raw).join(' ')

/** Quotes do not matter, except where they hold a word together or keep it from expanding. */
function formatWords(words: readonly Word[]): string {
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word.text) ? word.text : word.raw)).join(' ')
}

/** The words that an allow rule has to match. */
function significant({ assignments, words }: CommandStep): Word[] {
  return [...assignments.filter((word) => !isSafeAssignment(word)), ...words]
}

function needsExactRule({ typed, words }: CommandStep): boolean {
  const program = programName(words[0]?.text ?? '')
  const isActingFind =
    program === 'find' && words.some(({ text }) => /^-(exec|ok|delete|fprint|fls)/.test(text))
  return isActingFind || ONLY_EXACT.test(program) || typed.some(({ isKnown }) => !isKnown)
}

export function allowingRules(step: CommandStep, rules: readonly CommandRule[]): CommandRule[] {
  const texts = [significant(step), step.typed].flatMap((words) => [asTyped(words), formatWords(words)])
  const setsVariable = !step.assignments.every(isSafeAssignment)
  return rules.filter(
    ({ specifier, start, isExact }) =>
      (isExact || (!needsExactRule(step) && (!setsVariable || start.includes('=')))) &&
      texts.some((text) => matchesWords(specifier, text)),
  )
}

/** Every spelling of a command that a deny or ask rule is tested against. */
function spellings(words: readonly Word[]): string[] {
  const [first = '', ...args] = words.map(({ text }) => text)
  const program = programName(first)
  const forms = [
    [first, ...args],
    [program, ...args],
    ...(program === 'git' ? [[program, ...gitCall(args).rest]] : []),
  ]
  return [asTyped(words), ...forms.map((form) => form.join(' '))].map((text) => text.toLowerCase())
}

export function restrictingRule(step: CommandStep, rules: readonly CommandRule[]): Rule | undefined {
  // Each plain wrapper is a command too.
  const starts = step.typed.slice(0, step.typed.length - step.words.length + 1).slice(0, 32)
  const texts = [step.words, ...starts.map((_, index) => step.typed.slice(index))].flatMap(spellings)
  return rules.find(({ specifier }) => texts.some((text) => matchesWords(specifier.toLowerCase(), text)))
    ?.rule
}

function spaceOperators(text: string): string {
  return text
    .toLowerCase()
    .replace(/[;&|<>()`'"]/g, ' $& ')
    .replace(/\s+/g, ' ')
}

/** A rule such as `Bash(curl * | sh)` is about several commands, so it is tested against the whole line. */
export function restrictingLineRule(line: string, rules: readonly CommandRule[]): Rule | undefined {
  const text = ` ${spaceOperators(line)} `
  return rules.find(({ specifier }) => {
    const spaced = spaceOperators(specifier.replace(/[ :]\*$/, '')).trim()
    return /[;&|<>]/.test(specifier) && matchesWildcards(`* ${spaced} *`, text)
  })?.rule
}

/** Whether the unknown part of a command could make a rule match. */
export function couldMatch(step: CommandStep, rules: readonly CommandRule[]): boolean {
  const unknown = step.words.findIndex((word) => !isLiteral(word))
  if (unknown < 0 && !step.addsArguments) return false
  const known = spellings(unknown < 0 ? step.words : step.words.slice(0, unknown)).map((text) => `${text} `)
  return rules.some(({ start, isExact }) =>
    known.some(
      (text) => start.toLowerCase().startsWith(text) || (!isExact && text.startsWith(start.toLowerCase())),
    ),
  )
}

/** `sandbox.excludedCommands` holds patterns, or the first words of commands. */
export function isExcluded(step: CommandStep, patterns: readonly string[]): boolean {
  const text = formatWords(significant(step))
  return patterns.some((pattern) => matchesWords(pattern, text) || text.startsWith(`${pattern} `))
}

/** Auto mode ignores the allow rules that would let any code bypass its judge. */
export function isBroad(rule: Rule): boolean {
  const [read] = rulesIn([rule], 'allow')
  if (read?.tool !== 'Bash') return read?.tool === 'Agent'
  if (read.specifier === null) return true
  const [first = '', ...args] = findPlainStart(read.specifier).split(' ')
  if (literalPieces(read.specifier).length === 1) {
    return !/[<|'"]/.test(read.specifier) && runsItsInput(programName(first), args)
  }
  return args.length === 0 || opensEverything(programName(first), args.filter(Boolean))
}

export function exactRule(command: string): string {
  return `Bash(${command.trim().replaceAll('*', '\\*')})`
}

/**
 * The rule to offer for a command: its first words, unless its other arguments decide how much harm it can do. No
 * rule is offered if only the whole line shows what the command does.
 */
export function suggestedRules(step: CommandStep, isExact = false): string[] {
  const [first = '', ...args] = step.words.map(({ text }) => text)
  const program = programName(first)
  // A rule that names a variable says nothing about what the command will do next time.
  if (runsItsInput(program, args) || step.typed.some(({ isKnown }) => !isKnown)) return []
  const length = subcommandLength(program, args[0])
  const subcommand = args.slice(0, length)
  const isOpenEnded =
    !isExact &&
    /^[\w./+-]+$/.test(first) &&
    subcommand.length === length &&
    subcommand.every((word) => /^\w[\w:.-]*$/.test(word)) &&
    step.assignments.every(isSafeAssignment) &&
    !needsExactRule(step) &&
    !runsAnything(program, args[0]) &&
    !isDestructive(program, args)
  if (isOpenEnded) return [`Bash(${[first, ...subcommand].join(' ')} *)`]
  return [exactRule(asTyped(step.addsArguments ? step.typed : significant(step)))]
}
