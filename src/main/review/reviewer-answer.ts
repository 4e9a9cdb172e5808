import { parseCall } from '#contract/calls'
import { type ReviewFinding, type ReviewResult, SEVERITIES } from '#contract/code-review'
import type { Entry } from '#contract/entries'
import { isRecord, parseJson } from '#contract/json'
import { foldName } from '#contract/tools'
import { latest } from '../history/queries'

/** A finding as the reviewer gave it. Its path and line have not been looked up. */
export type Claim = Omit<ReviewFinding, 'id' | 'excerpt'>

export interface Answer extends Pick<ReviewResult, 'outcome' | 'failure' | 'remarks'> {
  claims: Claim[]
}

/** The names that models give the fields, without case or underscores. */
const LIST_FIELDS = ['findings', 'issues', 'comments', 'problems']
const PATH_FIELDS = ['path', 'file', 'filepath', 'filename', 'location']
const LINE_FIELDS = ['line', 'linenumber', 'startline', 'linestart', 'lines', 'linerange']
const SEVERITY_FIELDS = ['severity', 'priority', 'level']
const TEXT_FIELDS = ['text', 'title', 'summary', 'message', 'comment', 'description', 'body', 'issue']

const HIGH = /\b(?:high|critical|blocker|blocking|major|error|severe|p[01])\b|高|严重/i
const LOW = /\b(?:low|minor|nit|nitpick|info|style|suggestion|trivial|p[34])\b|低|轻微/i
const LINE_SUFFIX = /(?::|#L|,? lines? )(\d+)(?:[-–:]L?\d+)?$/i
const PLACE_IN_PROSE = /([^\s`*"'()[\]:：，（]{1,300}\.[A-Za-z]\w*)[`*]*(?::|#L|,? \(?lines? )(\d+)/i
const START_OF_ITEM = /\n\s*\n(?=\S)|\n(?=(?:[-*•]|\d+[.)、]|#+)\s|\S+\.\w+:\d)/
const FENCE = /^[ \t]*(`{3,})\w*[ \t]*\r?\n(.*?)^[ \t]*\1[ \t]*\r?$/gms

function toSeverity(word: string): Claim['severity'] | undefined {
  if (HIGH.test(word)) return 'high'
  if (LOW.test(word)) return 'low'
  return /\b(?:medium|moderate|warning|p2)\b|中/i.test(word) ? 'medium' : undefined
}

function toLine(written: string | undefined): number | null {
  const line = Number(/-?\d+/.exec(written ?? '')?.[0])
  return Number.isSafeInteger(line) && line > 0 ? line : null
}

function toText(value: unknown): string {
  if (value === null || value === undefined) return ''
  return typeof value === 'string' ? value.trim() : JSON.stringify(value)
}

function readSentence(text: string): Claim {
  const [, path = null, line] = PLACE_IN_PROSE.exec(text) ?? []
  // Only a marked word is a severity: "the error is lost" names none.
  const label = /(?:[[(*]|severity\W+)(\p{L}+\d?)(?:[\])*:]|$)/imu.exec(text)?.[1] ?? ''
  return { path, line: toLine(line), severity: toSeverity(label) ?? 'medium', text }
}

/** The paragraphs and list items that name a file and a line. */
function readProse(text: string): Claim[] {
  const items = text.split(START_OF_ITEM).filter((item) => PLACE_IN_PROSE.test(item))
  return items.map((item) => readSentence(item.replace(/^(?:[-*•]|\d+[.)、]|#+)\s+/, '')))
}

/** Every field that is not understood stays in the text. */
function readClaim(item: unknown): Claim {
  if (!isRecord(item)) return readSentence(toText(item))
  const fields = new Map(Object.entries(item).filter(([, value]) => toText(value) !== ''))
  const take = (names: readonly string[], fits = (_text: string): boolean => true): string | undefined => {
    for (const name of names) {
      const found = [...fields].find(([key, value]) => foldName(key) === name && fits(toText(value)))
      if (found && fields.delete(found[0])) return toText(found[1])
    }
    return undefined
  }
  const place = take(PATH_FIELDS, (text) => !/^[{[]"/.test(text)) ?? ''
  const line = toLine(take(LINE_FIELDS, (text) => /\d/.test(text)) ?? LINE_SUFFIX.exec(place)?.[1])
  const severity = toSeverity(take(SEVERITY_FIELDS, (text) => toSeverity(text) !== undefined) ?? '')
  const texts = TEXT_FIELDS.flatMap((name) => take([name]) ?? [])
  const others = [...fields].map(([key, value]) => `${key}: ${toText(value)}`)
  return {
    path: place.replace(LINE_SUFFIX, '') || null,
    line,
    severity: severity ?? 'medium',
    text: [...texts, ...others].join('\n') || toText(item),
  }
}

interface Report {
  claims: Claim[]
  remarks: string[]
}

function isClaim(value: unknown): boolean {
  const names = isRecord(value) ? Object.keys(value).map(foldName) : []
  return [PATH_FIELDS, TEXT_FIELDS].every((known) => known.some((name) => names.includes(name)))
}

/** `null` for a value that is no list of findings. */
function readReport(value: unknown): Report | null {
  if (isClaim(value)) return { claims: [readClaim(value)], remarks: [] }
  if (Array.isArray(value))
    return value.length === 0 || value.some(isClaim) ? { claims: value.map(readClaim), remarks: [] } : null
  if (!isRecord(value)) return null
  const key = Object.keys(value).find((name) => LIST_FIELDS.includes(foldName(name)))
  // Some servers pass a tool call on as text.
  if (key === undefined) return readReport(value.arguments ?? value.parameters)
  const { [key]: written, ...others } = value
  const list = typeof written === 'string' ? parseJson(written) : written
  if (!Array.isArray(list) && !isRecord(list)) return null
  return { claims: [list].flat().map(readClaim), remarks: Object.values(others).map(toText) }
}

/** Reads JSON that is the whole text, in fences, or between sentences. */
function findReports(text: string): { reports: Report[]; rest: string } {
  const reports: Report[] = []
  const cut = (whole: string, json: string): string => {
    const report = readReport(parseJson(json))
    if (report) reports.push(report)
    return report ? '' : whole
  }
  const rest = text
    .replace(FENCE, (whole, _fence, json: string) => cut(whole, json))
    .replace(/^\s*\[\s*\]\s*$|\[\s*\{.*\}\s*\]|\{\s*".*\}/s, (json) => cut(json, json))
  return { reports, rest: rest.trim() }
}

function findOutcome(entries: readonly Entry[], hasList: boolean): Pick<Answer, 'outcome' | 'failure'> {
  const { outcome = 'stopped', failure } = latest(entries, 'turn-end') ?? {}
  // Some models have nothing to add once they have reported.
  if (hasList && failure?.kind === 'empty') return { outcome: 'done' }
  if (outcome === 'stopped' || outcome === 'failed') return { outcome, failure }
  if (outcome !== 'done' || latest(entries, 'assistant')?.finish !== 'complete')
    return { outcome: 'unfinished' }
  return { outcome: hasList ? 'done' : 'prose' }
}

/** Reads all that the reviewer reported from its log, also where it did not finish. */
export function readAnswer(entries: readonly Entry[]): Answer {
  const reports: Report[] = []
  const texts: string[] = []
  /** The arguments of a call that could not be read, until a later call replaces them. */
  let unreadable: string[] = []
  const replies = entries.filter((entry) => entry.type === 'assistant')
  const last = replies.findLast(({ text }) => text.trim() !== '')
  for (const reply of replies) {
    const calls = reply.calls.filter((call) => parseCall(call).name === 'ReportFindings')
    if (calls.length > 0) unreadable = []
    for (const call of calls) {
      const report = readReport(parseCall(call).input)
      if (report) reports.push(report)
      else unreadable.push(call.arguments)
    }
    // Earlier texts only say what the reviewer is about to read.
    if (reply !== last && calls.length === 0 && reports.length === 0) continue
    const found = findReports(reply.text)
    reports.push(...found.reports)
    texts.push(found.rest)
  }
  const hasList = reports.length > 0 && unreadable.length === 0
  const claims = reports.length > 0 ? reports.flatMap((report) => report.claims) : texts.flatMap(readProse)
  return {
    ...findOutcome(entries, hasList),
    claims: claims
      .filter(({ text }) => text !== '')
      .sort((one, other) => SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity)),
    remarks: [...reports.flatMap(({ remarks }) => remarks), ...texts, ...unreadable]
      .filter(Boolean)
      .join('\n\n'),
  }
}
