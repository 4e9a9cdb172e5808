import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { gitCall } from '../../../permissions/commands/git'
import { runsItsInput } from '../../../permissions/commands/programs'
import { spelledPath } from '../../../permissions/shell/arguments'
import { bashParser } from '../../../permissions/shell/grammar'
import { hasGlob, quoted } from '../../../permissions/shell/patterns'
import { parseSteps } from '../../../permissions/shell/steps'
import type { CommandStep, Places, Word } from '../../../permissions/shell/types'
import { programName, wrappedBy } from '../../../permissions/shell/wrappers'
import { shownPath } from '../../../system/fs/paths'
import { logError } from '../../../system/log'
import { ANY_PATH, type ChangeMatcher, matchFileCommand, matchNamed } from './file-commands'
import { matchMentions, matchWrites, mayWrite, readMakeRun, readPackageScript, readScript } from './scripts'
import {
  findPurpose,
  findScriptFile,
  isCheckOutput,
  isGenerated,
  isInstalled,
  isUpdatedByTests,
  keepsWords,
  type Purpose,
  withoutRunner,
} from './programs'

const MAX_SCRIPT_DEPTH = 3

/** One thing that a line does, and the changes that it accounts for. */
export type LinePart =
  /** A check, a server or a wait. `isIdle`: the part runs no code that could delete a file. */
  | { kind: 'wait'; isIdle?: boolean }
  /** A program whose purpose is not known. */
  | { kind: 'unknown' }
  /** `edit` is done at once, `tool` takes its time, and an `output` may be written at any moment. */
  | { kind: 'edit' | 'tool' | 'output'; explains: ChangeMatcher }
  /** The files that a tool's script visibly writes. Their times also show when the tool ran. */
  | { kind: 'named'; explains: ChangeMatcher }
  /** `keepsWords`: the formatter changes only the layout. */
  | { kind: 'formatter'; explains: ChangeMatcher; keepsWords: boolean }

export interface LineContext {
  root: string
  home: string
  /** The files in a stash, or without a name, in the stashes that the line made. `null` if git cannot list them. */
  listStashed?: (name?: string) => Promise<Set<string> | null>
}

export const isTool = ({ kind }: LinePart): boolean =>
  kind === 'tool' || kind === 'formatter' || kind === 'unknown'

interface Source extends LineContext {
  text: string
  depth: number
  /** Grows as the line is read. */
  seen: Set<'stash'>
}

/** A word as a shell pattern, in which whatever is not known may be any path. */
function toPattern(word: Word, home: string): string {
  if (word.isKnown) return word.pattern.replace(/^~(?=\/|$)/, () => quoted(home))
  const spelled = spelledPath(word, home)
  const unknownAt = spelled.search(/[$`]/)
  if (unknownAt < 0) return spelled
  return word.text.startsWith('-') ? word.text : spelled.slice(0, unknownAt).replace(/[^/]*$/, '') + ANY_PATH
}

/** A formatter rewrites files that exist: those that it is given, or any. */
async function matchFormatted(words: readonly string[], places: Places): Promise<ChangeMatcher> {
  const isValue = (at: number): boolean =>
    /^(-[cepr]|--(?!write|fix|in-place)[\w-]+)$/.test(words[at - 1] ?? '')
  // Any word may be tried here, so an error only means that the word is not a path.
  const exists = async (word: string): Promise<boolean> =>
    (await lstat(path.resolve(places[0] ?? '', word)).catch(() => null)) !== null
  const script = findScriptFile(words)
  const operands: string[] = []
  for (const [at, word] of words.entries()) {
    if (at === 0 || word === script || word.startsWith('-') || isValue(at)) continue
    if (/^[$`]|\/\$/.test(word)) operands.push(ANY_PATH)
    else if ((hasGlob(word) && !/^(s|y|tr)\W|\s/.test(word)) || (await exists(word))) operands.push(word)
  }
  const isNamed = await matchNamed(operands, places)
  return ({ path: file, before, after }) =>
    before !== null && after !== null && (operands.length === 0 || isNamed(file) !== null)
}

/** `git stash` writes only the files that it stashes or restores. */
async function readStash(words: readonly string[], { listStashed, seen }: Source): Promise<LinePart[]> {
  const [, action = '', ...others] = gitCall(words.slice(1)).rest
  if (/^(drop|clear|create|store)$/.test(action)) return []
  const isOlder = /^(apply|pop|branch)$/.test(action) && !seen.has('stash')
  seen.add('stash')
  const name = isOlder ? (others.find((word) => /^(stash@\{\d+\}|\d+)$/.test(word)) ?? '0') : undefined
  const files = await listStashed?.(name)
  return files?.size === 0 ? [] : [{ kind: 'tool', explains: ({ path: file }) => files?.has(file) ?? true }]
}

/** `make` accounts for its targets and for what their recipes write, but not for its sources. */
async function readMake(args: readonly string[], cwd: string, source: Source): Promise<LinePart[]> {
  const run = source.depth < MAX_SCRIPT_DEPTH && (await readMakeRun(args, cwd))
  if (!run) return []
  const recipes = await readParts({ ...source, text: run.script, depth: source.depth + 1 }, run.folder)
  const isAmong = (names: string[], file: string): boolean =>
    names.some((name) => path.resolve(run.folder, name) === file)
  const explains: ChangeMatcher = (change, all) =>
    isAmong(run.targets, change.path) ||
    recipes.some((part) => {
      const isNamed = part.kind === 'output' && !isAmong(run.sources, change.path)
      return (isNamed || part.kind === 'edit' || part.kind === 'named') && part.explains(change, all)
    })
  return [{ kind: 'output', explains }]
}

async function readPurpose(
  purpose: Purpose,
  words: string[],
  places: Places,
  source: Source,
): Promise<LinePart[]> {
  const { root } = source
  const output = (isOutput: (file: string, isNew: boolean) => boolean): LinePart => ({
    kind: 'output',
    explains: ({ path: file, before }) => isOutput(shownPath(root, file), !before),
  })
  const ignoreRules = (await readScript(path.join(root, '.gitignore'))) ?? ''
  const byProducts = output((file, isNew) => isCheckOutput(file, isNew, ignoreRules))
  switch (purpose) {
    case 'nothing':
      return []
    case 'stash':
      return readStash(words, source)
    case 'wait':
      return [{ kind: 'wait', isIdle: true }, byProducts]
    case 'check':
      return [{ kind: 'wait' }, byProducts]
    case 'test-update':
      return [output(isUpdatedByTests), { kind: 'wait' }, byProducts]
    case 'installer':
      return [output(isInstalled), { kind: 'wait' }, byProducts]
    case 'formatter':
      return [
        { kind: 'formatter', explains: await matchFormatted(words, places), keepsWords: keepsWords(words) },
        byProducts,
      ]
    case 'generator':
      return [{ kind: 'tool', explains: () => true }, output(isGenerated), byProducts]
    case 'unknown':
      return [{ kind: 'unknown' }, byProducts]
  }
}

/** The parts of the package script or shell script that a command runs, or else the text of any other script. */
async function openScript(words: string[], cwd: string, source: Source): Promise<LinePart[] | string> {
  if (source.depth >= MAX_SCRIPT_DEPTH) return ''
  const inner = { ...source, depth: source.depth + 1 }
  const script = await readPackageScript(words, cwd)
  if (script) return readParts({ ...inner, text: script.line }, script.folder)

  const file = findScriptFile(words)
  const text = file && !/node_modules|venv/.test(file) && (await readScript(path.resolve(cwd, file)))
  if (!text) return ''
  const isShell = /^#!.*\b(ba|da|z)?sh\b/.test(text) || file.endsWith('.sh')
  return isShell ? readParts({ ...inner, text }, cwd) : text
}

/** What a generator's own script shows of its output. */
function readGenerated(script: LinePart[] | string): LinePart[] {
  if (typeof script === 'string') return [{ kind: 'named', explains: matchWrites(script) }]
  // One program's files would say nothing about when the others ran.
  const kind = script.filter(isTool).length > 1 ? 'output' : 'named'
  return script.flatMap((part) =>
    part.kind === 'edit' || part.kind === 'named' ? { kind, explains: part.explains } : [],
  )
}

async function readCommand(step: CommandStep, source: Source): Promise<LinePart[]> {
  const { places, addsArguments } = step
  const program = programName(step.words[0]?.text ?? '')
  const patterns = step.words.slice(1).map((word) => toPattern(word, source.home))
  const isOpen = (addsArguments && program !== 'mv' && program !== 'cp') || program === 'find'
  const args = addsArguments ? [...patterns.map((arg) => arg.replace('{}', ANY_PATH)), ANY_PATH] : patterns
  const explains = await matchFileCommand(program, args, places)
  if (explains) {
    if (isOpen || args.slice(program === 'sed' ? -1 : 0).some((arg) => arg.endsWith(ANY_PATH)))
      return [{ kind: 'tool', explains }]
    return [{ kind: /^(tee|cp|dd)$/.test(program) ? 'output' : 'edit', explains }]
  }
  // What a wrapper runs is a step of its own.
  if (wrappedBy(step.words).length > 0) return []

  const words = withoutRunner(step.words.map(({ text }) => text))
  const variables = step.assignments.map(({ text }) => text)
  const purpose = findPurpose(words, variables)
  const parts = await readPurpose(purpose, words, places, source)
  if (purpose === 'nothing' || purpose === 'stash' || purpose === 'installer') return parts
  const cwd = places[0] ?? source.root
  if (program === 'make') return [...(await readMake(words.slice(1), cwd, source)), ...parts]
  const script = await openScript(words, cwd, source)
  if (purpose === 'generator') return [...readGenerated(script), ...parts]
  if (typeof script !== 'string') {
    if (purpose === 'unknown') return script
    const hasFormatter = purpose === 'formatter' && script.some(({ kind }) => kind === 'formatter')
    return hasFormatter
      ? script
      : [...script.filter(({ kind }) => kind !== 'unknown' && kind !== 'named'), ...parts]
  }
  if (purpose !== 'unknown') return [{ kind: 'output', explains: matchWrites(script) }, ...parts]

  const file = findScriptFile(words)
  const given = runsItsInput(program, words.slice(1))
    ? source.text
    : words.filter((word) => word !== file).join(' ')
  const text = `${given}\n${mayWrite(script) ? script : ''}`
  return [{ kind: 'output', explains: matchMentions(text) }, ...readGenerated(script), ...parts]
}

async function readParts(source: Source, cwd: string): Promise<LinePart[]> {
  const parts: LinePart[] = []
  for (const step of parseSteps(await bashParser(), source.text, cwd, source.home)) {
    if (step.kind === 'command') parts.push(...(await readCommand(step, source)))
    else if (step.kind === 'hidden' || step.kind === 'unparsed') parts.push(...readUnknown(source.text))
    else if (step.kind === 'redirect' && step.access === 'write') {
      const pattern = toPattern(step.target, source.home)
      const isNamed = await matchNamed([pattern], step.places)
      const explains: ChangeMatcher = ({ path: file, after }) => after !== null && isNamed(file) !== null
      const isCreated: ChangeMatcher = (one, all) => !one.before && pattern !== ANY_PATH && explains(one, all)
      if (pattern.endsWith(ANY_PATH)) parts.push({ kind: 'unknown' }, { kind: 'output', explains: isCreated })
      else parts.push({ kind: 'edit', explains })
    }
  }
  return parts
}

/** The parts of a call of which only the input is known. */
export function readUnknown(input: string): LinePart[] {
  return [{ kind: 'output', explains: matchMentions(input) }, { kind: 'unknown' }]
}

/** The parts of a line in the order in which they run, including those inside the project's own scripts. */
export function readLine(line: string, cwd: string, context: LineContext): Promise<LinePart[]> {
  return readParts({ ...context, text: line, depth: 0, seen: new Set() }, cwd).catch((error: unknown) => {
    logError('find what a command writes', error)
    return readUnknown(line)
  })
}
