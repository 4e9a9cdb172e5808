import type { SkillView } from '#contract/extensions'
import type { Part } from '#contract/messages'
import type { BlobStore } from '../../system/storage/blobs'
import { splitWords } from '../words'
import { callServer } from './calling'
import { convertContent } from './content'
import { safeName } from './definition'
import { type McpServer, STARTUP_MS } from './server'
import type { McpServers } from './servers'

function formatName({ definition }: McpServer, prompt: string): string {
  return `mcp__${definition.name}__${safeName(prompt)}`
}

export function promptViews(server: McpServer): SkillView[] {
  return server.prompts.map(({ name, description, arguments: wanted }) => ({
    name: formatName(server, name),
    description,
    hint: wanted.map((one) => (one.required ? `<${one.name}>` : `[${one.name}]`)).join(' '),
    origin: server.definition.origin,
    isForUser: true,
    isForModel: false,
  }))
}

/** Arguments are given in order, and the last takes the rest. `null` where there is no such prompt. */
export async function fetchPrompt(
  servers: McpServers,
  name: string,
  args: string,
  blobs: BlobStore,
  signal: AbortSignal,
): Promise<Part[] | null> {
  await servers.whenReady(STARTUP_MS, signal)
  const [found] = servers.all.flatMap((server) =>
    server.prompts.flatMap((prompt) => (formatName(server, prompt.name) === name ? { server, prompt } : [])),
  )
  if (!found) return null
  const words = splitWords(args)
  const { arguments: wanted } = found.prompt
  const missing = wanted.find(({ required }, index) => required && index >= words.length)
  if (missing) throw new Error(`It needs ${missing.name}. Type that after its name.`)
  const given = wanted
    .slice(0, words.length)
    .map((one, index): [string, string] => [
      one.name,
      words.slice(index, index === wanted.length - 1 ? undefined : index + 1).join(' '),
    ])
  const request = { name: found.prompt.name, arguments: Object.fromEntries(given) }
  // As a call, so that a question about the prompt does not pass for another session's.
  const caller = { signal, isAttended: false, elicit: async () => null, showOutput: () => undefined }
  const { messages } = await callServer(found.server, caller, (client, options) =>
    client.getPrompt(request, options),
  )
  return convertContent(
    messages.map(({ content }) => content),
    blobs,
  )
}
