import { randomBytes } from 'node:crypto'
import { z } from 'zod'
import type { Entry, EntryBody } from '#contract/entries'
import { parseJson } from '#contract/json'
import { type Part, textPart } from '#contract/messages'
import { sha256 } from '../../system/storage/blobs'
import { missingResults } from '../recovery'

const CHARACTERS_A_TOKEN = 4
const text = z.string().optional().catch(undefined)
const flag = z.boolean().optional().catch(undefined)

const blockSchema = z.object({
  type: z.string(),
  text,
  thinking: text,
  id: text,
  name: text,
  input: z.record(z.string(), z.unknown()).catch({}),
  tool_use_id: text,
  is_error: flag,
  content: z.unknown().optional(),
  /** CSC may keep a call's result in the call. */
  output: z.unknown().optional(),
  source: z.object({ data: z.string() }).optional().catch(undefined),
})
type Block = z.infer<typeof blockSchema>

/** The format has no schema and keeps changing, so a field that is not as expected counts as absent. */
const lineSchema = z.object({
  type: z.string(),
  subtype: text,
  uuid: text,
  parentUuid: text,
  logicalParentUuid: text,
  timestamp: text,
  cwd: text,
  isSidechain: flag,
  isMeta: flag,
  isCompactSummary: flag,
  customTitle: text,
  aiTitle: text,
  summary: text,
  message: z.object({ id: text, model: text, content: z.unknown() }).optional().catch(undefined),
})
type Line = z.infer<typeof lineSchema>

/** Lines that are not JSON objects are skipped. */
export function parseLines(content: string): Line[] {
  return content.split('\n').flatMap((line) => lineSchema.safeParse(parseJson(line.trim())).data ?? [])
}

function parseBlocks(content: unknown): Block[] {
  const blocks: unknown[] = Array.isArray(content) ? content : [content]
  return blocks.flatMap(
    (block) =>
      blockSchema.safeParse(typeof block === 'string' ? { type: 'text', text: block } : block).data ?? [],
  )
}

/** What the other program and its editor add to a message, or send in the user's name. */
const ADDED_TEXT =
  /<(ide_\w+|system-reminder|local-command-\w+|bash-std(?:out|err)|task-notification|[\w-]+-hook)>.*?(?:<\/\1>|$)/gs

/** What the user typed, without the tags that the other program put around it. */
function typedText(message: string): string {
  const written = message
    .replace(ADDED_TEXT, (whole, tag: string, start: number) =>
      start === 0 || whole.endsWith(`</${tag}>`) ? '' : whole,
    )
    .trim()
  const tagged = (name: string): string | undefined =>
    new RegExp(`<${name}>([^<]*)</${name}>`).exec(written)?.[1]
  if (written.startsWith('<command-') && tagged('command-name'))
    return `${tagged('command-name')} ${tagged('command-args') ?? ''}`.trim()
  return written.replace(/^<bash-input>(.*)<\/bash-input>$/s, '!$1').trim()
}

export function isMessage({ type, isSidechain }: Line): boolean {
  return (type === 'user' || type === 'assistant') && !isSidechain
}

/** Empty for a transcript in which the user said nothing. */
export function findTitle(lines: readonly Line[]): string {
  const latest = (field: 'customTitle' | 'aiTitle' | 'summary'): string | undefined =>
    lines.findLast((line) => line[field])?.[field]
  const said = lines
    .filter((line) => isMessage(line) && line.type === 'user' && !line.isMeta && !line.isCompactSummary)
    .flatMap(({ message }) => parseBlocks(message?.content).map((block) => typedText(block.text ?? '')))
    .filter((words) => words && !words.startsWith('[Request interrupted'))
  const first = said.find((words) => !words.startsWith('/')) ?? said[0]
  return latest('customTitle') ?? latest('aiTitle') ?? latest('summary') ?? first ?? ''
}

export interface Converted {
  path: Entry[]
  /** The images, not yet validated, by the `blob` of their parts. */
  images: Map<string, Uint8Array>
}

/** From the first message to the newest, leaving out what a rewind left behind. */
function findChain(lines: readonly Line[]): Line[] {
  const byId = new Map(lines.map((line) => [line.uuid, line]))
  byId.delete(undefined)
  const chain = new Set<Line>()
  let line = lines.findLast(isMessage)
  while (line && !chain.has(line)) {
    chain.add(line)
    const parent = line.parentUuid ?? line.logicalParentUuid
    // Where the parent was lost with a damaged line, the message before takes its place.
    line = byId.get(parent) ?? (parent ? lines.slice(0, lines.indexOf(line)).findLast(isMessage) : undefined)
  }
  return [...chain].reverse().filter(isMessage)
}

class Conversion implements Converted {
  readonly path: Entry[] = []
  readonly images = new Map<string, Uint8Array>()
  /** Calls that ran side by side branch the chain, so results and replies are gathered from all lines. */
  readonly #results = new Map<string | undefined, Block>()
  readonly #replies = new Map<string | Line, Block[]>()
  #at = Date.now()
  #characters = 0

  constructor(lines: readonly Line[]) {
    for (const line of new Map(lines.filter(isMessage).map((one) => [one.uuid ?? one, one])).values()) {
      const blocks = parseBlocks(line.message?.content)
      const key = line.message?.id ?? line
      if (line.type === 'assistant') this.#replies.set(key, [...(this.#replies.get(key) ?? []), ...blocks])
      for (const block of blocks) if (block.tool_use_id) this.#results.set(block.tool_use_id, block)
    }
    for (const line of findChain(lines)) {
      this.#at = Date.parse(line.timestamp ?? '') || this.#at
      if (line.type === 'assistant') this.#addReply(line)
      else if (!line.isMeta) this.#addMessage(line)
    }
    this.#endTurn()
  }

  #add(body: EntryBody): void {
    const link = { id: randomBytes(8).toString('hex'), parent: this.path.at(-1)?.id ?? null, at: this.#at }
    this.#characters += JSON.stringify(body).length
    this.path.push({ ...body, ...link })
  }

  #endTurn(): void {
    const last = this.path.at(-1)
    if (last && last.type !== 'turn-end' && last.type !== 'summary')
      this.#add({ type: 'turn-end', outcome: 'done' })
  }

  #toParts(content: unknown, clean = (text: string): string => text): Part[] {
    return parseBlocks(content).flatMap(({ type, text = '', source }): Part[] => {
      const words = type === 'text' ? clean(text).toWellFormed() : ''
      if (type !== 'image' || !source) return words ? [textPart(words)] : []
      const blob = sha256(source.data)
      this.images.set(blob, Buffer.from(source.data, 'base64'))
      return [{ type: 'image', blob, mediaType: 'image/png' }]
    })
  }

  #addMessage({ message, isCompactSummary }: Line): void {
    const parts = this.#toParts(message?.content, typedText)
    const [first] = parts
    if (!first) return
    this.#endTurn()
    if (!isCompactSummary || first.type !== 'text') return this.#add({ type: 'user', parts })
    const before = Math.ceil(this.#characters / CHARACTERS_A_TOKEN)
    const after = Math.ceil(first.text.length / CHARACTERS_A_TOKEN)
    this.#characters = 0
    this.#add({ type: 'summary', text: first.text, keptFrom: null, requests: [], before, after })
  }

  #addReply(line: Line): void {
    const key = line.message?.id ?? line
    const blocks = this.#replies.get(key)
    if (!blocks || !this.#replies.delete(key)) return
    const joined = (field: 'text' | 'thinking'): string =>
      blocks
        .flatMap((block) => block[field] || [])
        .join('\n\n')
        .toWellFormed()
    const uses = blocks.flatMap((use) => {
      if (use.type !== 'tool_use' || !use.name) return []
      const id = `call_${randomBytes(6).toString('hex')}`
      return { use, call: { id, name: use.name, arguments: JSON.stringify(use.input) } }
    })
    const start = this.path.length
    this.#add({
      type: 'assistant',
      text: joined('text'),
      reasoning: joined('thinking'),
      calls: uses.map(({ call }) => call),
      finish: 'complete',
      model: line.message?.model ?? '',
      // No host wrote it, so its reasoning is sent to none.
      host: '',
    })
    for (const { use, call } of uses) {
      const result = this.#results.get(use.id)
      if (!result && use.output === undefined) continue
      const parts = this.#toParts(result ? result.content : use.output)
      const status = result?.is_error ? 'error' : 'ok'
      this.#add({ type: 'result', callId: call.id, tool: call.name, status, parts, durationMs: 0 })
    }
    for (const missing of missingResults(this.path.slice(start))) this.#add(missing)
  }
}

/** A transcript of CSC or Claude Code as entries of our own log. */
export function convertTranscript(lines: readonly Line[]): Converted {
  const { path, images } = new Conversion(lines)
  return { path, images }
}
