import { z } from 'zod'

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
export type Block = z.infer<typeof blockSchema>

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
export type Line = z.infer<typeof lineSchema>

/** Lines that are not JSON objects are passed over. */
export function parseLines(content: string): Line[] {
  return content.split('\n').flatMap((line) => {
    try {
      return [lineSchema.parse(JSON.parse(line.trim()))]
    } catch {
      return []
    }
  })
}

export function parseBlocks(content: unknown): Block[] {
  const blocks: unknown[] = Array.isArray(content) ? content : [content]
  return blocks.flatMap(
    (block) =>
      blockSchema.safeParse(typeof block === 'string' ? { type: 'text', text: block } : block).data ?? [],
  )
}

/** What the user typed, without the tags that the other program put around it. */
export function typedText(written: string): string {
  const tagged = (name: string): string | undefined =>
    new RegExp(`<${name}>([^<]*)</${name}>`).exec(written)?.[1]
  if (written.startsWith('<command-') && tagged('command-name'))
    return `${tagged('command-name')} ${tagged('command-args') ?? ''}`.trim()
  if (/^<(local-command-|system-reminder>)/.test(written)) return ''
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
    .filter(Boolean)
  const first = said.find((words) => !words.startsWith('/')) ?? said[0]
  return latest('customTitle') ?? latest('aiTitle') ?? latest('summary') ?? first ?? ''
}
