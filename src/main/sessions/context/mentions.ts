import type { EntryBody } from '#contract/entries'
import { contextPart } from '../../agent/prompt'
import type { Session } from '../session'

const MAX_MENTIONS = 10
/** Pasted code can hold any number of words with an `@`, which name no file. */
const MAX_LOOKED_UP = 100

/** `@path` or `@"path with spaces"`, but not the `@` of an e-mail address. */
const MENTION = /(?<![\w@./-])@(?:"([^"\n]+)"|([^\s"，。；：！？、（）]+))/g
/** What was sent from the terminal or the preview. A program wrote it, so it attaches nothing. */
const QUOTED_BLOCK = /^(`{3,})(?:terminal|element)\n.*?^\1$/gms
/** `@server:scheme://path` is a resource of an MCP server. */
const RESOURCE = /^([\w-]+):([a-z][\w+.-]*:.+)$/i
const SENTENCE_END = /[.,;:!?)'`]+$/

export function mentionedPaths(text: string): string[] {
  const paths = [...text.replace(QUOTED_BLOCK, '').matchAll(MENTION)].map(
    ([, quoted, bare = '']) => quoted ?? bare.replace(SENTENCE_END, ''),
  )
  return [...new Set(paths.filter(Boolean))].slice(0, MAX_LOOKED_UP)
}

/** The mentioned files and folders as the model would read them. Anything else stays a plain word. */
export async function mentionEntries(
  text: string,
  { pipeline, catalogue }: Session,
  signal: AbortSignal,
): Promise<EntryBody[]> {
  const entries: EntryBody[] = []
  for (const path of mentionedPaths(text)) {
    const [, server, uri] = RESOURCE.exec(path) ?? []
    if (server) await catalogue.refresh()
    const found =
      (server
        ? await pipeline.peek({ name: 'ReadMcpResourceTool', input: { server, uri } }, signal)
        : null) ??
      (await pipeline.peek({ name: 'Read', input: { file_path: path } }, signal)) ??
      (await pipeline.peek({ name: 'LS', input: { path } }, signal))
    if (!found) continue
    const last = entries[MAX_MENTIONS - 1]
    if (last?.type === 'context') {
      last.parts.push(
        contextPart(`@${path} and later mentions have not been read for you: the limit is ${MAX_MENTIONS}.`),
      )
      break
    }
    const parts = found.parts.map((part) =>
      part.type === 'text'
        ? contextPart(`The user mentioned @${path}. It has been read for you:\n${part.text}`)
        : part,
    )
    entries.push({ type: 'context', topic: 'mention', parts, value: path, seen: found.seen })
  }
  return entries
}
