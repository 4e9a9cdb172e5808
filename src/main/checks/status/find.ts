// Finds the checks of a command line, and rewrites the line so that each records its own exit status.
import type { Parser } from 'web-tree-sitter'
import { type CheckKind, isHarmless, recognise } from '#contract/checks'
import { classifyCheck, MAX_COMMAND_CHARACTERS } from '#contract/checks-in-text'
import { KEYWORD } from '../../permissions/shell/steps'
import { parseScript } from '../../permissions/shell/syntax'
import type { Span, Statement, Word } from '../../permissions/shell/types'
import { programName, wrappedBy } from '../../permissions/shell/wrappers'
import { quoteForShell } from '../../system/shell/quote'
import { closeProbe, openProbe, startRecord } from './record'

const MAX_PROBES = 100
const MAX_DEPTH = 3
/** A line that looks at its own text, or at the words of its last command, would notice the recording. */
const LOOKS_AT_ITSELF =
  /\b(BASH_COMMAND|BASH_XTRACEFD|__coppice\w*)\b|\.coppice-status|\$\{?_\b|\btrap\b.*\b(DEBUG|RETURN)\b|\b(set|(ba|da|z)?sh)( +[-+]\w+)* +(-[a-z]*v|-[a-z]*o +verbose)/
const TRACES = /\b(set|(ba|da|z)?sh)( +[-+]\w+)* +-[a-z]*x|\bxtrace\b/
const ACTS_ON_FAILURE = /\b(set|(ba|da|z)?sh)( +[-+]\w+)* +-[a-z]*e|\b(errexit|ERR)\b/
/** These read their input to its end, so they never cut a check short. */
const READS_ALL = /^(tail|cat|tee|sort|uniq|wc|cut|tr)$/
/** What these start can reach the same files as the line itself. */
const NEARBY_WRAPPERS = /^(env|time|timeout|nice|nohup|stdbuf|xvfb-run)$/

export interface FoundCheck {
  kind: CheckKind
  command: string
  key: string
  isFixing: boolean
  /** Absent where the status cannot be recorded. */
  probe?: number
  /** The probes of the later commands of its pipes that may stop reading early. */
  readers: number[]
  /** The targets of its redirects, as typed. */
  logs: string[]
  /** A variable may make it another check each time. */
  varies: boolean
  /** A command that may change files can run before it, or after it. */
  isPreceded: boolean
  isFollowed: boolean
}

export interface CheckPlan {
  checks: FoundCheck[]
  /** The names of the files that the line's checks and `tee` write their output to. */
  logs: string[]
  /** The line to run, which writes its records to `file`. */
  script: string
}

export interface PlanOptions {
  file: string
  /** The keys of the project's own checks. */
  configured: readonly string[]
  /** The shell functions that earlier commands defined. */
  functions: readonly string[]
  /** In bash 3.2, a failed pipe triggers `set -e` and an ERR trap only if it ends with a simple command. */
  hasOldBash: boolean
}

interface Context {
  source: string
  edits: (Span & { text: string })[]
  /** Gives the probes of `FoundCheck.readers`, which are added only once a check needs them. */
  readers: () => number[]
  canRecord: boolean
  /** `time` is a keyword of the shell. */
  isBash: boolean
  depth: number
}

function applyEdits({ source, edits }: Context): string {
  // Of two insertions at one place, the one that was added first is the inner one.
  const order = (edit: (typeof edits)[number]): number =>
    (edit.text.startsWith('{') ? -1 : 1) * edits.indexOf(edit)
  let [text, at] = ['', 0]
  for (const edit of edits.toSorted((one, other) => one.start - other.start || order(one) - order(other))) {
    text += source.slice(at, edit.start) + edit.text
    at = edit.end
  }
  return text + source.slice(at)
}

/** After `!` or `time`, the grammar takes the keywords of a compound command for programs. */
function isMisread({ words, body, substitutions }: Statement): boolean {
  const nested = substitutions.flatMap((one) => (Array.isArray(one) ? one : []))
  return KEYWORD.test(words[0]?.raw ?? '') || [...body, ...nested].some(isMisread)
}

/** The script of `sh -c` or `eval`, also behind a wrapper such as `timeout`. */
function findInnerScript(words: readonly Word[]): { shell: string; words: Word[] } | undefined {
  const command = words.slice(words.findIndex(({ raw }) => !/^\w+=/.test(raw)))
  const shell = programName(command[0]?.text ?? '')
  const [inner] = wrappedBy(command)
  if (inner?.kind === 'command' && NEARBY_WRAPPERS.test(shell)) return findInnerScript(inner.words)
  return inner?.kind === 'script' && /^((ba|da|z)?sh|eval)$/.test(shell)
    ? { shell, words: inner.words }
    : undefined
}

class Planner {
  readonly checks: FoundCheck[] = []
  readonly logs: string[] = []
  wrapsEndOfPipe = false
  #probes = 0
  #changes = 0

  constructor(
    private readonly parser: Parser,
    private readonly line: string,
    private readonly options: PlanOptions,
  ) {}

  /** `null` where the grammar and the shell may read the text differently. */
  rewrite(source: string, outer: Omit<Context, 'source' | 'edits'>): string | null {
    const { statements, isDoubtful } = parseScript(this.parser, source)
    if (isDoubtful || statements.some(isMisread)) return null
    const context = { ...outer, source, edits: [] }
    this.#chain(statements, context)
    return applyEdits(context)
  }

  #chain(statements: readonly Statement[], context: Context): void {
    const probes = new Map<Statement, number>()
    const probeReader = (reader: Statement): number[] => {
      if (READS_ALL.test(reader.words[0]?.text ?? '')) return []
      const probe = probes.get(reader) ?? this.#probes++
      probes.set(reader, probe)
      return [probe]
    }
    for (const [at, statement] of statements.entries()) {
      const last = statements.findIndex((other, index) => index >= at && other.next !== '|')
      const readers = (): number[] => [
        ...statements.slice(at + 1, last + 1).flatMap(probeReader),
        ...context.readers(),
      ]
      const isAfterPipe = statements[at - 1]?.next === '|'
      this.#statement(statement, isAfterPipe, { ...context, readers })
      const probe = probes.get(statement)
      if (probe !== undefined) this.#wrap(statement, probe, isAfterPipe, context)
    }
  }

  #statement(statement: Statement, isAfterPipe: boolean, context: Context): void {
    const { kind, body, substitutions, redirects } = statement
    for (const nested of substitutions) {
      const own = { ...context, readers: () => [] }
      if (Array.isArray(nested)) this.#chain(nested, own)
      else this.#backticks(nested.script, nested.span, own)
    }
    const written = redirects.flatMap(({ access, target }) =>
      access === 'write' && !target.text.startsWith('/dev/') ? target.text : [],
    )
    const [first, changes] = [this.checks.length, this.#changes]
    if (kind === 'command') this.#command(statement, written, isAfterPipe, context)
    else this.#chain(body, { ...context, canRecord: context.canRecord && kind !== 'function' })

    const inside = this.checks.slice(first)
    if (inside.length > 0 || isAfterPipe) this.logs.push(...written)
    if (inside.length === 0 && written.length > 0) this.#noteChange()
    for (const check of kind === 'loop' ? inside : []) {
      check.varies ||= statement.loop !== undefined && this.line.includes(`$${statement.loop.variable}`)
      if (this.#changes > changes) Object.assign(check, { isPreceded: true, isFollowed: true })
    }
  }

  #command(statement: Statement, logs: string[], isAfterPipe: boolean, context: Context): void {
    const texts = statement.words.map(({ text }) => text)
    const { kind: known, key, isFixing } = recognise(texts)
    const kind = known ?? (this.options.configured.includes(key) ? 'check' : undefined)
    if (!kind) {
      const inner = findInnerScript(statement.words)
      if (texts[0] === 'tee') this.logs.push(...texts.slice(1))
      if (inner) this.#innerScript(inner.shell, inner.words, context)
      else if (!isHarmless(texts)) this.#noteChange()
      return
    }
    if (isFixing) this.#noteChange()
    // A word with braces stands for several.
    const typed = new Map(statement.words.map(({ start, end }) => [start, context.source.slice(start, end)]))
    const varies = statement.words.some(({ isKnown }) => !isKnown)
    const check = this.#add({ kind, key, isFixing, logs, varies, command: [...typed.values()].join(' ') })
    if (!context.canRecord || !this.#canRecord(statement, context.source)) return
    check.probe = this.#probes++
    check.readers = context.readers()
    this.#wrap(statement, check.probe, isAfterPipe, context, true)
  }

  #canRecord({ start, end, redirectEnd = 0, words, isBackground }: Statement, source: string): boolean {
    const name = words.find(({ raw }) => !/^\w+=/.test(raw))?.text ?? ''
    const defined = [...this.line.matchAll(/function\s+([\w.-]+)|([\w.-]+)\s*\(\s*\)/g)].flat()
    // `$!` would be the subshell around the check, and a signal sent there would not reach the check.
    const needsOwnPid =
      /\b(kill|jobs)\b/.test(this.line) || (this.line.includes('$!') && !/\bwait\b/.test(this.line))
    return (
      this.#probes < MAX_PROBES &&
      !(isBackground && needsOwnPid) &&
      ![...defined, ...this.options.functions].includes(name) &&
      !/\$\{?(\?|PIPESTATUS)/.test(source.slice(start, Math.max(end, redirectEnd)))
    )
  }

  #wrap(statement: Statement, probe: number, isAfterPipe: boolean, context: Context, isCheck = false): void {
    const { source, edits, isBash } = context
    const { words, next, redirectEnd = 0 } = statement
    // `time` measures the whole pipe, so it stays outside.
    const isTimed = isBash && !isAfterPipe && words[0]?.raw === 'time'
    const start = (isTimed && words.find(({ raw }) => !/^(time|-p)$/.test(raw))?.start) || statement.start
    const end = Math.max(statement.end, redirectEnd)
    const isExempt =
      isAfterPipe || next === '|' || /(^|[\s;&|(])![ \t]+$/.test(source.slice(0, statement.start))
    // `|&` is a `2>&1` after the command's own redirects, so it has to move inside.
    const mixing = /^([ \t]|\\\n)*\|&/.exec(source.slice(end))?.[0] ?? ''
    const { file } = this.options
    this.wrapsEndOfPipe ||= isAfterPipe && next !== '|'
    const closing = `${mixing && ' 2>&1'}${closeProbe(file, probe, isExempt)}${mixing.slice(0, -1)}`
    edits.push(
      { start, end: start, text: openProbe(file, probe, isCheck) },
      { start: end, end: end + mixing.length, text: closing },
    )
  }

  #innerScript(shell: string, words: readonly Word[], context: Context): void {
    const [word, other] = words
    const text = words.map((one) => one.text).join(' ')
    const countLines = (value: string): number => value.split('\n').length
    const canReplace =
      word?.isKnown === true && !other && countLines(word.raw) === countLines(text) && !TRACES.test(this.line)
    const isBash = shell === 'eval' ? context.isBash : shell === 'bash' || shell === 'zsh'
    const script = this.#nested(text, { ...context, isBash, canRecord: context.canRecord && canReplace })
    if (word && script !== text)
      context.edits.push({ start: word.start, end: word.end, text: quoteForShell(script) })
  }

  #backticks(text: string, { start, end }: Span, context: Context): void {
    const isPlain = context.source.slice(start + 1, end - 1) === text && !this.options.file.includes('\\')
    const script = this.#nested(text, { ...context, canRecord: context.canRecord && isPlain })
    if (script !== text) context.edits.push({ start: start + 1, end: end - 1, text: script })
  }

  #nested(text: string, context: Context): string {
    const depth = context.depth + 1
    const script = depth > MAX_DEPTH ? null : this.rewrite(text, { ...context, depth })
    if (script !== null) return script
    const kind = classifyCheck(text)
    if (kind) this.#add({ kind, key: text, command: text, isFixing: false, logs: [], varies: true })
    this.#noteChange()
    return text
  }

  #add(found: Omit<FoundCheck, 'readers' | 'isPreceded' | 'isFollowed'>): FoundCheck {
    const command = found.command.slice(0, MAX_COMMAND_CHARACTERS)
    const check = { ...found, command, readers: [], isPreceded: this.#changes > 0, isFollowed: false }
    this.checks.push(check)
    return check
  }

  #noteChange(): void {
    this.#changes++
    for (const check of this.checks) check.isFollowed = true
  }
}

/** `null` where the line cannot be rewritten safely. Nothing is inserted that holds a line break. */
export function planChecks(parser: Parser, line: string, options: PlanOptions): CheckPlan | null {
  if (LOOKS_AT_ITSELF.test(line)) return null
  const planner = new Planner(parser, line, options)
  const script = planner.rewrite(line, { readers: () => [], canRecord: true, isBash: true, depth: 0 })
  if (script === null) return null
  if (options.hasOldBash && planner.wrapsEndOfPipe && ACTS_ON_FAILURE.test(line)) return null
  return { checks: planner.checks, logs: planner.logs, script: startRecord(options.file) + script }
}
