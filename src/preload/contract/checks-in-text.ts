// Reads a command line without the shell parser: for the window, for logs that hold no status, and for PowerShell.
import { type CheckKind, isHarmless, recognise, type Recognised } from './checks'
import type { CheckRun } from './verdict'

export const MAX_COMMAND_CHARACTERS = 200

/** A check in a line whose parts were not recorded. */
export interface GuessedCheck extends Pick<CheckRun, 'kind' | 'command' | 'isShared'> {
  /** Where a `cd` earlier on the line went. */
  folder: string
  /** The line's exit status need not be this check's. */
  isHidden: boolean
  /** A later command on the line may have changed files. */
  isFollowed: boolean
}

interface Segment {
  /** As typed, without redirects. */
  words: string[]
  writes: boolean
  /** The operator that follows. Empty at the end of the line. */
  next: string
}

const HERE_DOCUMENT = /<<-?\s*(['"]?)(\w+)\1([^\n]*)\n[\s\S]*?\n\t*\2(?=\n|$)/g
const WORD = String.raw`(?:'[^']*'|"(?:[^"\\]|\\[^])*"|\\[^]|[^\s;&|<>()])+`
const TOKEN = new RegExp(
  String.raw`#[^\n]*|(?<redirect>[\d&]?[<>]+&?[ \t]*${WORD})|(?<operator>&&|\|[|&]?|[;\n&])|(?<word>${WORD})`,
  'g',
)

function splitSegments(line: string): Segment[] {
  const segments: Segment[] = []
  let words: string[] = []
  let writes = false
  const end = (next: string): void => {
    if (words.length > 0) segments.push({ words, writes, next })
    words = []
    writes = false
  }
  for (const { groups = {} } of line.replace(HERE_DOCUMENT, '$3').replaceAll('\\\n', '').matchAll(TOKEN)) {
    if (groups.operator) end(groups.operator)
    else if (groups.word) words.push(groups.word)
    else if (groups.redirect) writes ||= /^[\d&]?>+(?![>&]|\s*\/dev\/)/.test(groups.redirect)
  }
  end('')
  const last = segments.at(-1)
  if (last && last.next !== '&') last.next = ''
  return segments
}

function unquote({ words }: Segment): string[] {
  const start = words.findIndex((word) => !/^([{!]|if|then|else|do|while|until)$/.test(word))
  return words.slice(Math.max(0, start)).map((word) => word.replace(/(['"])(.*?)\1/gs, '$2'))
}

/** A line of several commands is known only by its text. */
export function recogniseLine(line: string): Recognised {
  const [only, other] = splitSegments(line)
  if (only && !other) return recognise(unquote(only))
  return { key: line.trim().replace(/\s+/g, ' '), isFiltered: false, isFixing: false }
}

/** The kind of the checks in a line: `check` where they differ, and `undefined` where it holds none. */
export function classifyCheck(line: string): CheckKind | undefined {
  const [kind, other] = new Set(
    splitSegments(line).flatMap((segment) => recognise(unquote(segment)).kind ?? []),
  )
  return other ? 'check' : kind
}

function mayChange(segment: Segment): boolean {
  const words = unquote(segment)
  const { kind, isFixing } = recognise(words)
  return kind ? isFixing : segment.writes || !isHarmless(words)
}

/** Whether a line does more than check, build and read. */
export function mayEdit(line: string): boolean {
  return splitSegments(line).some(mayChange)
}

/** Whether a line does more than check and read, so that a check may end otherwise after it. */
export function mayChangeEnvironment(line: string): boolean {
  return splitSegments(line).some(
    (segment) => mayChange(segment) || recognise(unquote(segment)).kind === 'build',
  )
}

/** `configured` are the keys of the project's own checks. */
export function guessChecks(line: string, configured: readonly string[] = []): GuessedCheck[] {
  const segments = splitSegments(line)
  const isPipeSafe = /^\s*set\s+-\w*o\s+pipefail\b/.test(line) && !/\+o\b|\|\s*(head|grep)\b/.test(line)
  // After any of these, a line can end with 0 although its check failed or never ran.
  const hasControl = /\$\(|`|(^|[\s;&|(])(!|if|for|while|until|case|exit|trap|function)\s|\(\)/.test(line)
  return segments.flatMap((segment, at) => {
    const { key, kind = configured.includes(key) ? 'check' : undefined } = recognise(unquote(segment))
    if (!kind) return []
    const earlier = segments.slice(0, at)
    const hides = ({ next }: Segment): boolean => !/^(&&|)$/.test(next) && !(isPipeSafe && next === '|')
    return {
      kind,
      command: segment.words.join(' ').slice(0, MAX_COMMAND_CHARACTERS),
      folder: earlier.flatMap((one) => (one.words[0] === 'cd' ? (unquote(one)[1] ?? []) : [])).join('/'),
      isShared: segments.filter(({ words }) => words[0] !== 'cd').length > 1,
      isHidden: hasControl || earlier.at(-1)?.next === '||' || segments.slice(at).some(hides),
      isFollowed: segments.slice(at + 1).some(mayChange),
    }
  })
}

/** `exitCode` is the line's, or `null` where the line has not ended by itself. */
export function guessRun(check: GuessedCheck, cwd: string, exitCode: number | null): CheckRun {
  const code = check.isHidden ? null : exitCode
  return {
    kind: check.kind,
    command: check.command,
    cwd: [cwd, check.folder].filter((part) => part && part !== '.').join('/'),
    outcome: code === null ? 'unknown' : code === 0 ? 'passed' : 'failed',
    exitCode: code,
    isShared: check.isShared && code !== null && code !== 0,
    stale: false,
  }
}
