import type { EntryBody } from '#contract/entries'
import { contextEntry, contextPart } from '../../agent/prompt'
import type { ToolCatalogue } from '../../tools/catalogue'
import type { ToolPipeline } from '../../tools/pipeline/pipeline'
import type { ExtensionSource } from '../dependencies'

const MAX_MENTIONS = 10
/** Pasted code can hold any number of words with an `@`, which name no file. */
const MAX_LOOKED_UP = 100

/** `@path` or `@"path with spaces"`, but not the `@` of an e-mail address. */
const MENTION = /(?<![\w@./-])@(?:"([^"\n]+)"|([^\s"，。；：！？、（）]+))/g
/** Text from the terminal, the preview or an editor's file. The user did not type that text, so an `@` in it is no mention. */
const QUOTED_BLOCK = /^(`{3,})(?:terminal|element|file)\n.*?^\1$/gms
/** `@server:scheme://path` is a resource of an MCP server. */
const RESOURCE = /^([\w-]+):([a-z][\w+.-]*:.+)$/i
const SENTENCE_END = /[.,;:!?)'`]+$/

export interface MentionReader {
  pipeline: Pick<ToolPipeline, 'peek'>
  catalogue: ToolCatalogue
}

export function mentionedPaths(text: string): string[] {
  const paths = [...text.replace(QUOTED_BLOCK, '').matchAll(MENTION)].map(
    ([, quoted, bare = '']) => quoted ?? bare.replace(SENTENCE_END, ''),
  )
  return [...new Set(paths.filter(Boolean))].slice(0, MAX_LOOKED_UP)
}

/** The mentioned files and folders as the model would read them. Anything else stays a plain word. */
export async function readMentions(
  text: string,
  { pipeline, catalogue }: MentionReader,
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

/** For `@agent-NAME` in a message. */
export async function findAgentMentions(
  message: string,
  { extensions }: ExtensionSource,
): Promise<EntryBody[]> {
  const named = [...message.matchAll(/(?<![\w@])@agent-([\w:-]*\w)/g)].map(([, name]) => name)
  const agents = (await extensions.latest()).agents.filter(({ name }) => named.includes(name))
  return agents.map(({ name }) =>
    contextEntry(
      'agents',
      `The user wants this done by the subagent ${name}. Call Agent with that subagent_type.`,
    ),
  )
}
