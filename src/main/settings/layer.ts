import {
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  stripComments,
} from 'jsonc-parser'
import type { SettingsProblem } from '#contract/permissions'
import { namesNoTool } from '#contract/rule-syntax'
import type { DecodedText } from '../workspace/text/text'
import { type Entry, type Key, type Layer, mayHideRestriction, serializeEntry } from './entries'
import { isFromProject, type Place } from './places'
import { findKeys } from './keys'

const MAX_PROBLEMS = 20
const MAX_DEPTH = 100
/** Each path is resolved before every tool call. */
const MAX_PATHS = 1000
/** The hooks that can stop a call or a message. */
const GUARDING_EVENT = /^(PreToolUse|UserPromptSubmit)$/i

type ProblemAt = Pick<SettingsProblem, 'kind' | 'detail' | 'isBlocking'> & { offset: number }

interface ParseState {
  place: Place
  keys: Key[]
  entries: Entry[]
  problems: ProblemAt[]
  ignored: Set<string>
}

function distinct(entries: readonly Entry[]): Entry[] {
  return [...new Map(entries.map((entry) => [serializeEntry(entry), entry])).values()]
}

function assumeStrictest(place: Place, key: Key): Entry[] {
  return key.strictest === undefined ? [] : [{ place, key, name: '', value: key.strictest }]
}

export function parseJson(text: string, errors: ParseError[] = []): Node | undefined {
  return parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
}

export function unreadableLayer(place: Place, detail: string): Layer {
  const isBlocking = place.format === 'settings'
  const problem: SettingsProblem = { file: place.file, line: null, kind: 'unreadable', detail, isBlocking }
  return { place, entries: [], problems: [problem], isBroken: true }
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
  const state: ParseState = { place, keys: findKeys(place), entries: [], problems: [], ignored: new Set() }
  // The whole of a `.lsp.json` is the value of its one key.
  if (tree?.type === 'object' && place.format === 'language-servers') readMember(state, 'lspServers', tree)
  else if (tree?.type === 'object') readObject(state, tree, '')
  if (state.entries.filter(({ key }) => key.path).length > MAX_PATHS) {
    return unreadableLayer(place, `it names over ${MAX_PATHS} paths`)
  }

  const isBlocking = place.format === 'settings'
  const [error] = errors
  let fatal: ProblemAt | undefined
  if (error) {
    fatal = { kind: 'syntax', detail: printParseErrorCode(error.error), isBlocking, offset: error.offset }
  } else if (tree && tree.type !== 'object') {
    fatal = { kind: 'syntax', detail: 'OpenBraceExpected', isBlocking, offset: tree.offset }
  }

  const problems = (fatal ? [fatal] : state.problems)
    .sort((a, b) => Number(b.isBlocking) - Number(a.isBlocking))
    .slice(0, MAX_PROBLEMS)
    .map(({ offset, ...problem }) => ({
      file: place.file,
      line: text.slice(0, offset).split(/\r\n?|\n/).length,
      ...problem,
    }))
  const ignored =
    place.format === 'settings' ? [...state.ignored].filter((name) => !name.startsWith('$')) : []
  return { place, entries: distinct(state.entries), problems, ignored, isBroken: fatal !== undefined }
}

/** In the order written, including repeated names. */
export function listMembers(object: Node): [name: string, value: Node][] {
  if (object.type !== 'object') return []
  return (object.children ?? []).flatMap(({ children: [name, value] = [] }) =>
    name && value ? [[String(name.value), value] as [string, Node]] : [],
  )
}

function readObject(state: ParseState, object: Node, prefix: string): void {
  const members = listMembers(object).filter(([name]) => !name.includes('.'))
  for (const [name] of listMembers(object)) if (name.includes('.')) state.ignored.add(`"${prefix}${name}"`)
  const last = new Map(members)
  for (const [name, node] of last) readMember(state, prefix + name, node)

  // When a name is repeated, the last value counts, unless a restriction would be lost.
  let kept: Set<string> | undefined
  for (const [name, node] of members) {
    const winner = last.get(name) ?? node
    if (winner === node) continue
    const hidden: ParseState = { ...state, entries: [], problems: [] }
    readMember(hidden, prefix + name, node)
    const known = (kept ??= new Set(state.entries.map(serializeEntry)))
    const lost = hidden.entries.filter(
      (entry) =>
        entry.key.restricts && !entry.key.needsTrust(entry.value) && !known.has(serializeEntry(entry)),
    )
    if (lost.length === 0 && !hidden.problems.some((problem) => problem.isBlocking)) continue
    for (const entry of lost) state.entries.push(entry)
    state.problems.push({ kind: 'syntax', detail: 'DuplicateKey', isBlocking: true, offset: winner.offset })
  }
}

function readMember(state: ParseState, name: string, node: Node): void {
  if (node.type === 'null') return
  const key = state.keys.find((known) => known.name === name)
  if (key?.isUnused) state.ignored.add(name)
  if (key) return readKey(state, key, node)
  const inside = state.keys.filter((known) => known.name.startsWith(`${name}.`))
  if (inside.length === 0) state.ignored.add(name)
  else if (node.type === 'object') readObject(state, node, `${name}.`)
  else reject(state, inside, name, node)
}

function reject(state: ParseState, keys: Key[], detail: string, { offset }: Node): void {
  const kind = keys[0]?.problem ?? 'value'
  state.problems.push({ kind, detail, isBlocking: keys.some((key) => key.restricts), offset })
  const assumed = keys.filter(
    (key) => keys.length === 1 || !key.refusesCommands || state.place.scope === 'managed',
  )
  state.entries.push(...assumed.flatMap((key) => assumeStrictest(state.place, key)))
}

function readKey(state: ParseState, key: Key, node: Node): void {
  if (!key.shape) return readEntry(state, key, '', node)
  if (node.type !== (key.shape === 'list' ? 'array' : 'object')) {
    reject(state, [key], key.name, node)
    // `"deny": "Bash"` is wrong, but what it means is clear.
    if (key.restricts && key.schema.safeParse(node.value).success) readEntry(state, key, '', node)
  } else if (key.shape === 'list') {
    for (const member of node.children ?? []) readEntry(state, key, '', member)
  } else {
    const read = key.shape === 'hooks' ? readHooks : readEntry
    for (const [name, member] of new Map(listMembers(node))) read(state, key, name, member)
  }
}

function readHooks(state: ParseState, key: Key, event: string, groups: Node): void {
  const eventKeys = [{ ...key, restricts: GUARDING_EVENT.test(event) }]
  if (groups.type !== 'array') return reject(state, eventKeys, `${key.name}.${event}`, groups)
  for (const group of groups.children ?? []) {
    const members = new Map(listMembers(group))
    const handlers = members.get('hooks')
    const matcher = members.get('matcher')
    if (handlers?.type !== 'array' || handlers.children?.some(({ type }) => type !== 'object')) {
      reject(state, eventKeys, `${key.name}.${event}`, group)
    }
    for (const handler of handlers?.children?.filter(({ type }) => type === 'object') ?? []) {
      const fields = [...listMembers(handler), ['matcher', matcher] as const]
      const value = Object.fromEntries(
        fields.map(([name, node]): [string, unknown] => [name, node && getNodeValue(node)]),
      )
      readEntry(state, key, event, handler, value)
    }
  }
}

function readEntry(
  state: ParseState,
  key: Key,
  name: string,
  node: Node,
  written: unknown = getNodeValue(node),
): void {
  const { place } = state
  const parsed = key.schema.safeParse(written)
  if (parsed.success && (key.names?.test(name) ?? true)) {
    if (isFromProject(place) && key.isAllowedInProjects?.(parsed.data, name) === false) return
    if (!key.isUnsupported) state.entries.push({ place, key, name, value: parsed.data })
    else if (parsed.data)
      state.problems.push({ kind: 'unsupported', detail: key.name, isBlocking: true, offset: node.offset })
  } else if (key.isRule && typeof written === 'string') {
    const kind = namesNoTool(written) ? 'tool' : 'rule'
    state.problems.push({ kind, detail: written, isBlocking: key.restricts === true, offset: node.offset })
  } else {
    reject(state, [key], name ? `${key.name}.${name}` : key.name, node)
  }
}

/**
 * A file that may hide a restriction grants nothing, and keeps every restriction that it is known to have
 * had. `earlier` is how the file was last read. Without `earlier`, each flag takes its strictest value.
 */
export function failClosed(layer: Layer, earlier: Layer | undefined): Layer {
  if (!mayHideRestriction(layer)) return layer
  const { place } = layer
  const unknown = layer.isBroken && !earlier ? findKeys(place) : []
  const entries = [
    ...[...layer.entries, ...(earlier?.entries ?? [])].flatMap((entry) =>
      // Dropping a flag would hand the choice to a lower scope, which may be looser still.
      entry.key.needsTrust(entry.value) ? assumeStrictest(place, entry.key) : [entry],
    ),
    ...unknown
      .filter((key) => !key.refusesCommands || place.scope === 'managed')
      .flatMap((key) => assumeStrictest(place, key)),
  ]
  return { ...layer, entries: distinct(entries) }
}
