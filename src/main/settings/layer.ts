import {
  getNodeValue,
  parseTree,
  printParseErrorCode,
  stripComments,
  type Node,
  type ParseError,
} from 'jsonc-parser'
import type { SettingsProblem } from '#contract/permissions'
import type { DecodedText } from '../workspace/text/text'
import { namesNoTool } from '#contract/rule-syntax'
import { keysOf, type Key, LANGUAGE_SERVERS } from './keys'
import { isProjects, type Place } from './places'

const MAX_PROBLEMS = 20
const MAX_DEPTH = 100
/** Each is looked up before every tool call. */
const MAX_PATHS = 1000
/** The hooks that can stop a call or a message. */
const GUARDING_EVENT = /^(PreToolUse|UserPromptSubmit)$/i

/** One setting: a single value, or one member of a list or map. */
export interface Entry<Value = unknown> {
  place: Place
  key: Key<Value>
  /** Its name in a map, or a hook's event. Otherwise empty. */
  name: string
  value: Value
}

/** What one file, or the flags, hold. */
export interface Layer {
  place: Place
  entries: Entry[]
  problems: SettingsProblem[]
  /** It could not be read or parsed, so `entries` are only what could be saved. */
  isBroken: boolean
}

type LocatedProblem = Pick<SettingsProblem, 'kind' | 'detail' | 'isBlocking'> & { offset: number }

interface Reading {
  place: Place
  keys: Key[]
  entries: Entry[]
  faults: LocatedProblem[]
}

/** The same for two entries that say the same, however they were laid out. */
export function contentOf({ key, name, value }: Entry): string {
  return JSON.stringify([key.name, name, value], (_, part: unknown) =>
    typeof part === 'object' && part !== null && !Array.isArray(part)
      ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1)))
      : part,
  )
}

export function distinct(entries: readonly Entry[]): Entry[] {
  return [...new Map(entries.map((entry) => [contentOf(entry), entry])).values()]
}

function strictestOf(place: Place, key: Key): Entry[] {
  return key.strictest === undefined ? [] : [{ place, key, name: '', value: key.strictest }]
}

export function parseJson(text: string, errors: ParseError[] = []): Node | undefined {
  return parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
}

export function unreadableLayer(place: Place, detail: string): Layer {
  const isBlocking = place.format === 'settings'
  const problems: SettingsProblem[] = [
    { file: place.file, line: null, kind: 'unreadable', detail, isBlocking },
  ]
  return { place, entries: [], problems, isBroken: true }
}

export function parseLayer(place: Place, text: string): Layer {
  try {
    return readLayer(place, text)
  } catch (error) {
    // The parser runs out of stack before the depth can be measured.
    if (error instanceof RangeError) return unreadableLayer(place, 'it is nested too deeply')
    throw error
  }
}

/** Text that could not be decoded may be a restriction, unless it is only in comments. */
export function parseFile(place: Place, { text, lossless }: DecodedText): Layer {
  const layer = parseLayer(place, text)
  if (lossless || !/\P{ASCII}/u.test(stripComments(text))) return layer
  const cause = 'it is not UTF-8: save it as UTF-8, or name its encoding under files.encoding in this file'
  return { ...unreadableLayer(place, cause), entries: layer.entries }
}

function isDeeperThan(levels: number, { type, children = [] }: Node): boolean {
  return (
    levels < 0 || children.some((child) => isDeeperThan(type === 'property' ? levels : levels - 1, child))
  )
}

function readLayer(place: Place, text: string): Layer {
  const errors: ParseError[] = []
  const tree = parseJson(text, errors)
  if (tree && isDeeperThan(MAX_DEPTH, tree)) return unreadableLayer(place, 'it is nested too deeply')
  const reading: Reading = { place, keys: keysOf(place), entries: [], faults: [] }
  if (tree?.type === 'object' && place.format === 'language-servers') readKey(reading, LANGUAGE_SERVERS, tree)
  else if (tree?.type === 'object') readObject(reading, tree, '')
  if (reading.entries.filter(({ key }) => key.isPath).length > MAX_PATHS) {
    return unreadableLayer(place, `it names over ${MAX_PATHS} paths`)
  }

  const isBlocking = place.format === 'settings'
  const [error] = errors
  let fatal: LocatedProblem | undefined
  if (error) {
    fatal = { kind: 'syntax', detail: printParseErrorCode(error.error), isBlocking, offset: error.offset }
  } else if (tree && tree.type !== 'object') {
    fatal = { kind: 'syntax', detail: 'OpenBraceExpected', isBlocking, offset: tree.offset }
  }

  const problems = (fatal ? [fatal] : reading.faults)
    .sort((a, b) => Number(b.isBlocking) - Number(a.isBlocking))
    .slice(0, MAX_PROBLEMS)
    .map(({ offset, ...fault }) => ({
      file: place.file,
      line: text.slice(0, offset).split(/\r\n?|\n/).length,
      ...fault,
    }))
  return { place, entries: distinct(reading.entries), problems, isBroken: fatal !== undefined }
}

/** In the order written, with those whose name is repeated. */
export function membersOf(object: Node): [name: string, value: Node][] {
  if (object.type !== 'object') return []
  return (object.children ?? []).flatMap(({ children: [name, value] = [] }) =>
    name && value ? [[String(name.value), value] as [string, Node]] : [],
  )
}

function readObject(reading: Reading, object: Node, prefix: string): void {
  const members = membersOf(object).filter(([name]) => !name.includes('.'))
  const last = new Map(members)
  for (const [name, node] of last) readMember(reading, prefix + name, node)

  // Of two equal names the last counts, as in any JSON, unless that would lose a restriction.
  let kept: Set<string> | undefined
  for (const [name, node] of members) {
    const winner = last.get(name) ?? node
    if (winner === node) continue
    const hidden: Reading = { ...reading, entries: [], faults: [] }
    readMember(hidden, prefix + name, node)
    const known = (kept ??= new Set(reading.entries.map(contentOf)))
    const lost = hidden.entries.filter(
      (entry) => entry.key.restricts && !entry.key.loosens(entry.value) && !known.has(contentOf(entry)),
    )
    if (lost.length === 0 && !hidden.faults.some((fault) => fault.isBlocking)) continue
    for (const entry of lost) reading.entries.push(entry)
    reading.faults.push({ kind: 'syntax', detail: 'DuplicateKey', isBlocking: true, offset: winner.offset })
  }
}

function readMember(reading: Reading, name: string, node: Node): void {
  if (node.type === 'null') return
  const key = reading.keys.find((known) => known.name === name)
  if (key) return readKey(reading, key, node)
  const inside = reading.keys.filter((known) => known.name.startsWith(`${name}.`))
  if (inside.length === 0) return
  if (node.type === 'object') readObject(reading, node, `${name}.`)
  else reject(reading, inside, name, node)
}

function reject(reading: Reading, keys: Key[], detail: string, { offset }: Node): void {
  reading.faults.push({ kind: 'value', detail, isBlocking: keys.some((key) => key.restricts), offset })
  const assumed = keys.filter((key) => keys.length === 1 || !key.refuses || reading.place.scope === 'managed')
  reading.entries.push(...assumed.flatMap((key) => strictestOf(reading.place, key)))
}

function readKey(reading: Reading, key: Key, node: Node): void {
  if (key.shape === 'one') return readEntry(reading, key, '', node)
  if (node.type !== (key.shape === 'list' ? 'array' : 'object')) {
    reject(reading, [key], key.name, node)
    // `"deny": "Bash"` is wrong, but what it means is plain.
    if (key.restricts && key.schema.safeParse(node.value).success) readEntry(reading, key, '', node)
  } else if (key.shape === 'list') {
    for (const member of node.children ?? []) readEntry(reading, key, '', member)
  } else {
    const read = key.shape === 'hooks' ? readHooks : readEntry
    for (const [name, member] of new Map(membersOf(node))) read(reading, key, name, member)
  }
}

function readHooks(reading: Reading, key: Key, event: string, groups: Node): void {
  const judged = [{ ...key, restricts: GUARDING_EVENT.test(event) }]
  if (groups.type !== 'array') return reject(reading, judged, `${key.name}.${event}`, groups)
  for (const group of groups.children ?? []) {
    const members = new Map(membersOf(group))
    const handlers = members.get('hooks')
    const matcher = members.get('matcher')
    if (handlers?.type !== 'array' || handlers.children?.some(({ type }) => type !== 'object')) {
      reject(reading, judged, `${key.name}.${event}`, group)
    }
    for (const handler of handlers?.children?.filter(({ type }) => type === 'object') ?? []) {
      const fields = [...membersOf(handler), ['matcher', matcher] as const]
      const value = Object.fromEntries(
        fields.map(([name, node]): [string, unknown] => [name, node && getNodeValue(node)]),
      )
      readEntry(reading, key, event, handler, value)
    }
  }
}

function readEntry(
  reading: Reading,
  key: Key,
  name: string,
  node: Node,
  written: unknown = getNodeValue(node),
): void {
  const { place } = reading
  const parsed = key.schema.safeParse(written)
  if (parsed.success && (key.names?.test(name) ?? true)) {
    if (isProjects(place) && key.fitsProjects?.(parsed.data, name) === false) return
    if (!key.isUnsupported) reading.entries.push({ place, key, name, value: parsed.data })
    else if (parsed.data)
      reading.faults.push({ kind: 'unsupported', detail: key.name, isBlocking: true, offset: node.offset })
  } else if (key.isRule && typeof written === 'string') {
    reading.faults.push({
      kind: namesNoTool(written) ? 'tool' : 'rule',
      detail: written,
      isBlocking: key.restricts === true,
      offset: node.offset,
    })
  } else {
    reject(reading, [key], name ? `${key.name}.${name}` : key.name, node)
  }
}

export function isDoubtful(layer: Layer): boolean {
  return layer.isBroken || layer.problems.some((problem) => problem.isBlocking)
}

/**
 * A file that may hide a restriction grants nothing, and keeps every restriction that it is known to have
 * had. `earlier` is how it was last read. With none, its switches are taken to be at their strictest.
 */
export function failingClosed(layer: Layer, earlier: Layer | undefined): Layer {
  if (!isDoubtful(layer)) return layer
  const { place } = layer
  const unknown = layer.isBroken && !earlier ? keysOf(place) : []
  const entries = [
    ...[...layer.entries, ...(earlier?.entries ?? [])].flatMap((entry) =>
      // Dropping a switch would hand the choice to a lower scope, which may be looser still.
      entry.key.loosens(entry.value) ? strictestOf(place, entry.key) : [entry],
    ),
    ...unknown
      .filter((key) => !key.refuses || place.scope === 'managed')
      .flatMap((key) => strictestOf(place, key)),
  ]
  return { ...layer, entries: distinct(entries) }
}
