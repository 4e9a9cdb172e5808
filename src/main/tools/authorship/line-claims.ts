import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { runsItsInput } from '../../permissions/commands/programs'
import { spelledPath } from '../../permissions/shell/arguments'
import { bashParser } from '../../permissions/shell/grammar'
import { hasGlob, quoted } from '../../permissions/shell/patterns'
import { type CommandStep, type Places, stepsOf } from '../../permissions/shell/steps'
import type { Word } from '../../permissions/shell/words'
import { programName, wrappedBy } from '../../permissions/shell/wrappers'
import { shownPath } from '../../system/paths'
import { ANY_PATH, type Claim, claimFiles } from './file-claims'
import { matchNamed } from './named-paths'
import {
  findPackageScript,
  findPurpose,
  findScriptFile,
  keepsWords,
  type Purpose,
  withoutRunner,
} from './programs'
import { claimMentions, keepWritingLines, mayWrite, readPackageScript, readScript } from './scripts'
import { isCheckOutput, isGenerated, isInstalled, isUpdatedByTests } from './usual-outputs'

const MAX_SCRIPT_DEPTH = 3

/** One thing that a line does, and the changes that it accounts for. */
export type LinePart =
  /** A check, a server or a wait. */
  | { kind: 'wait' }
  /** A program whose purpose is not known. */
  | { kind: 'unknown' }
  /** `edit` is done at once, `tool` takes its time, and an `output` may be written at any moment. */
  | { kind: 'edit' | 'tool' | 'output'; claims: Claim }
  /** `keepsWords`: it changes only the layout. */
  | { kind: 'formatter'; claims: Claim; keepsWords: boolean }

export interface LineContext {
  root: string
  home: string
}

interface Source extends LineContext {
  text: string
  depth: number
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
async function claimFormatted(words: readonly string[], places: Places): Promise<Claim> {
  const isValue = (at: number): boolean =>
    /^(-[cepr]|--(?!write|fix|in-place)[\w-]+)$/.test(words[at - 1] ?? '')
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

async function readPurpose(
  purpose: Purpose,
  words: string[],
  places: Places,
  root: string,
): Promise<LinePart[]> {
  const output = (isOutput: (file: string, isNew: boolean) => boolean): LinePart => ({
    kind: 'output',
    claims: ({ path: file, before }) => isOutput(shownPath(root, file), !before),
  })
  const ignoreRules = (await readScript(path.join(root, '.gitignore'))) ?? ''
  const byProducts = output((file, isNew) => isCheckOutput(file, isNew, ignoreRules))
  switch (purpose) {
    case 'nothing':
      return []
    case 'check':
      return [{ kind: 'wait' }, byProducts]
    case 'test-update':
      return [output(isUpdatedByTests), { kind: 'wait' }, byProducts]
    case 'installer':
      return [output(isInstalled), { kind: 'wait' }, byProducts]
    case 'formatter':
      return [
        { kind: 'formatter', claims: await claimFormatted(words, places), keepsWords: keepsWords(words) },
        byProducts,
      ]
    case 'generator':
      return [{ kind: 'tool', claims: () => true }, output(isGenerated), byProducts]
    case 'unknown':
      return [{ kind: 'unknown' }, byProducts]
  }
}

/** The parts of the package script or shell script that a command runs, or else the text of any other script. */
async function openScript(words: string[], cwd: string, source: Source): Promise<LinePart[] | string> {
  if (source.depth >= MAX_SCRIPT_DEPTH) return ''
  const inner = { ...source, depth: source.depth + 1 }
  const name = findPackageScript(words)
  const args = words.slice(words.indexOf(name ?? '') + 1).filter((word) => word !== '--')
  const script = name && (await readPackageScript(name, args.map((arg) => `'${arg}'`).join(' '), cwd))
  if (script) return readParts({ ...inner, text: script.line }, script.folder)

  const file = findScriptFile(words)
  const text = file && !/node_modules|venv/.test(file) && (await readScript(path.resolve(cwd, file)))
  if (!text) return ''
  const isShell = /^#!.*\b(ba|da|z)?sh\b/.test(text) || file.endsWith('.sh')
  return isShell ? readParts({ ...inner, text }, cwd) : text
}

async function readCommand(step: CommandStep, source: Source): Promise<LinePart[]> {
  const { places, addsArguments } = step
  const program = programName(step.words[0]?.text ?? '')
  const patterns = step.words.slice(1).map((word) => toPattern(word, source.home))
  const isOpen = (addsArguments && program !== 'mv' && program !== 'cp') || program === 'find'
  const args = addsArguments ? [...patterns.map((arg) => arg.replace('{}', ANY_PATH)), ANY_PATH] : patterns
  const claims = await claimFiles(program, args, places)
  if (claims) {
    if (isOpen || args.slice(program === 'sed' ? -1 : 0).some((arg) => arg.endsWith(ANY_PATH)))
      return [{ kind: 'tool', claims }]
    return [{ kind: /^(tee|cp|dd)$/.test(program) ? 'output' : 'edit', claims }]
  }
  // What a wrapper runs is a step of its own.
  if (wrappedBy(step.words).length > 0) return []

  const words = withoutRunner(step.words.map(({ text }) => text))
  const purpose = findPurpose(
    words,
    step.assignments.map(({ text }) => text),
  )
  const parts = await readPurpose(purpose, words, places, source.root)
  if (purpose === 'nothing' || purpose === 'generator' || purpose === 'installer') return parts
  const script = await openScript(words, places[0] ?? source.root, source)
  if (typeof script !== 'string') {
    if (purpose === 'unknown') return script
    const hasFormatter = purpose === 'formatter' && script.some(({ kind }) => kind === 'formatter')
    return hasFormatter ? script : [...script.filter(({ kind }) => kind !== 'unknown'), ...parts]
  }
  if (purpose !== 'unknown')
    return [{ kind: 'output', claims: claimMentions(keepWritingLines(script)) }, ...parts]

  const file = findScriptFile(words)
  const given = runsItsInput(program, words.slice(1))
    ? source.text
    : words.filter((word) => word !== file).join(' ')
  const text = `${given}\n${mayWrite(script) ? script : ''}`
  return [{ kind: 'output', claims: claimMentions(text) }, ...parts]
}

async function readParts(source: Source, cwd: string): Promise<LinePart[]> {
  const parts: LinePart[] = []
  for (const step of stepsOf(await bashParser().catch(() => null), source.text, cwd, source.home)) {
    if (step.kind === 'command') parts.push(...(await readCommand(step, source)))
    else if (step.kind === 'hidden' || step.kind === 'unparsed') parts.push(...readUnknown(source.text))
    else if (step.kind === 'redirect' && step.access === 'write') {
      const pattern = toPattern(step.target, source.home)
      const isNamed = await matchNamed([pattern], step.places)
      const claims: Claim = ({ path: file, after }) => after !== null && isNamed(file) !== null
      if (!pattern.endsWith(ANY_PATH)) parts.push({ kind: 'edit', claims })
      else
        parts.push(
          { kind: 'unknown' },
          { kind: 'output', claims: (one, all) => !one.before && pattern !== ANY_PATH && claims(one, all) },
        )
    }
  }
  return parts
}

/** The parts of a call of which only the input is known. */
export function readUnknown(input: string): LinePart[] {
  return [{ kind: 'output', claims: claimMentions(input) }, { kind: 'unknown' }]
}

/** In the order in which they run. It looks into the project's own scripts. */
export function readLine(line: string, cwd: string, context: LineContext): Promise<LinePart[]> {
  return readParts({ ...context, text: line, depth: 0 }, cwd).catch(() => readUnknown(line))
}
