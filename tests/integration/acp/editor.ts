import { Readable, Writable } from 'node:stream'
import {
  client,
  type ClientCapabilities,
  type ContentBlock,
  type CreateElicitationRequest,
  type CreateElicitationResponse,
  type McpServer,
  ndJsonStream,
  type RequestPermissionRequest,
  type SessionNotification,
  type SessionUpdate,
  type ToolCallUpdate,
} from '@agentclientprotocol/sdk'
import { expect, onTestFinished } from 'vitest'
import { startCoppice } from '../../support/command-line'
import { environmentOf, until, type World } from '../../support/engine'

type Update<Kind> = Extract<SessionUpdate, { sessionUpdate: Kind }>
type Asked = RequestPermissionRequest & { signal: AbortSignal; choose: (optionId: string | null) => void }

/** The SDK's own client, with the built `coppice acp` as its agent. */
export async function startEditor(
  world: World,
  flags: string[],
  clientCapabilities: ClientCapabilities = {},
) {
  const { child, finished } = startCoppice(['acp', ...flags], {
    cwd: world.home,
    env: environmentOf(world),
    input: null,
  })
  const notifications: SessionNotification[] = []
  const asked: Asked[] = []
  const forms: (CreateElicitationRequest & { fill: (reply: CreateElicitationResponse) => void })[] = []
  /** The files that are open in the editor, with their text there. */
  const buffers = new Map<string, string>()
  const output = Readable.toWeb(child.stdout).pipeThrough(new TextEncoderStream())
  const { agent } = client({ name: 'editor' })
    .onNotification('session/update', ({ params }) => void notifications.push(params))
    .onRequest('session/request_permission', async ({ params, signal }) => {
      const optionId = await new Promise<string | null>((choose) => asked.push({ ...params, signal, choose }))
      return { outcome: optionId === null ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } }
    })
    .onRequest('elicitation/create', ({ params }) => new Promise((fill) => forms.push({ ...params, fill })))
    .onRequest('fs/read_text_file', ({ params: { path } }) => {
      if (!buffers.has(path)) throw new Error('The file is not open.')
      return { content: buffers.get(path)! }
    })
    .connect(ndJsonStream(Writable.toWeb(child.stdin), output))

  async function quit() {
    child.stdin.end()
    const { code, stdout, stderr } = await finished
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' })
    for (const line of stdout.trimEnd().split('\n'))
      expect(JSON.parse(line)).toMatchObject({ jsonrpc: '2.0' })
  }
  onTestFinished(quit)
  const introduction = await agent.request('initialize', { protocolVersion: 1, clientCapabilities })

  function view(sessionId: string) {
    let since = notifications.length
    const all = () =>
      notifications.slice(since).flatMap((one) => (one.sessionId === sessionId ? one.update : []))
    const updates = <Kind extends SessionUpdate['sessionUpdate']>(kind: Kind) =>
      all().filter((update) => update.sessionUpdate === kind) as Update<Kind>[]
    return {
      sessionId,
      updates,
      /** The other functions then tell of this prompt alone. */
      async prompt(...blocks: (string | ContentBlock)[]) {
        since = notifications.length
        const prompt = blocks.map((text) =>
          typeof text === 'string' ? { type: 'text' as const, text } : text,
        )
        return (await agent.request('session/prompt', { sessionId, prompt })).stopReason
      },
      cancel: () => agent.notify('session/cancel', { sessionId }),
      text: (kind: `${'agent_message' | 'agent_thought' | 'user_message'}_chunk` = 'agent_message_chunk') =>
        updates(kind)
          .map(({ content }) => (content.type === 'text' ? content.text : `<${content.type}>`))
          .join(''),
      /** Each call with its updates applied. */
      calls: () =>
        updates('tool_call').map((call): ToolCallUpdate =>
          Object.assign(
            {},
            call,
            ...updates('tool_call_update').filter((one) => one.toolCallId === call.toolCallId),
          ),
        ),
      async question() {
        const isOwn = (one: Asked) => one.sessionId === sessionId
        await until(() => asked.some(isOwn))
        return asked.splice(asked.findIndex(isOwn), 1)[0]!
      },
    }
  }

  async function open(cwd = world.root, mcpServers: McpServer[] = []) {
    const opened = await agent.request('session/new', { cwd, mcpServers })
    return { ...opened, ...view(opened.sessionId) }
  }
  return { agent, introduction, buffers, open, view, quit, form: () => until(() => forms.shift()) }
}
