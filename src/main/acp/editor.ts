import { randomUUID } from 'node:crypto'
import path from 'node:path'
import type {
  AgentContext,
  ClientCapabilities,
  PermissionOption,
  SessionUpdate,
  ToolCall,
  ToolCallContent,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk'
import { fenced } from '#contract/fenced'
import { movedInto } from '../system/fs/paths'
import { logged } from '../system/log'

export interface Peer {
  client: AgentContext
  capabilities: ClientCapabilities
}

export function markdown(text: string): ToolCallContent {
  return { type: 'content', content: { type: 'text', text } }
}

/** Editors draw all text as Markdown, which output and file names must not become. */
export function verbatim(text: string): ToolCallContent {
  return markdown(fenced('text', text.trimEnd()))
}

/** One session's conversation in the editor. */
export class Editor {
  /** By kind, as JSON. */
  readonly #published = new Map<string, string>()
  /** The id of the agent's latest message since the user's. */
  #messageId: string | undefined

  /** `cwd` is the folder as the editor names it, and `root` is its real path. */
  constructor(
    readonly peer: Peer,
    readonly sessionId: string,
    readonly cwd: string,
    readonly root: string,
  ) {}

  /** The absolute path under which the editor knows a file of the project. */
  locate(file: string): string {
    return movedInto(this.cwd, this.root, path.resolve(this.root, file))
  }

  send(update: SessionUpdate): void {
    if (update.sessionUpdate === 'user_message_chunk') this.beginAnswer()
    this.peer.client
      .notify('session/update', { sessionId: this.sessionId, update })
      .catch(logged('update the editor'))
  }

  /** For an update that replaces the last one of its kind. It is sent only if it differs. */
  publish(update: SessionUpdate): void {
    const json = JSON.stringify(update)
    if (this.#published.get(update.sessionUpdate) !== json) this.send(update)
    this.#published.set(update.sessionUpdate, json)
  }

  /** The editor has lost its copy of the session. */
  forgetPublished(): void {
    this.#published.clear()
  }

  beginAnswer(): void {
    this.#messageId = undefined
  }

  think(messageId: string, text: string): void {
    if (text) this.send({ sessionUpdate: 'agent_thought_chunk', messageId, content: { type: 'text', text } })
  }

  write(messageId: string, text: string): void {
    if (!text) return
    // Some clients ignore the id, and join all the text of an answer.
    const gap = (this.#messageId ?? messageId) === messageId ? '' : '\n\n'
    this.#messageId = messageId
    this.send({
      sessionUpdate: 'agent_message_chunk',
      messageId,
      content: { type: 'text', text: gap + text },
    })
  }

  /** A message of Coppice's own. */
  say(text: string): void {
    this.write(randomUUID(), text)
  }

  sayVerbatim(text: string): void {
    if (text.trim()) this.say(fenced('text', text.trimEnd()))
  }

  /** Gives the chosen option's id, or `null` if the request was cancelled. The signal withdraws the request. */
  async requestPermission(
    toolCall: ToolCallUpdate,
    options: PermissionOption[],
    signal: AbortSignal,
  ): Promise<string | null> {
    const { outcome } = await this.peer.client.request(
      'session/request_permission',
      { sessionId: this.sessionId, toolCall, options },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    )
    if (outcome.outcome !== 'selected') return null
    if (options.some(({ optionId }) => optionId === outcome.optionId)) return outcome.optionId
    throw new Error('The editor chose an option that was not offered.')
  }

  /** As `requestPermission`, for a question that has no tool call in the conversation. It gets one of its own. */
  async ask(
    question: Omit<ToolCall, 'toolCallId'>,
    options: PermissionOption[],
    signal: AbortSignal,
  ): Promise<string | null> {
    const toolCall = { ...question, toolCallId: randomUUID() }
    let chosen: string | null = null
    this.send({ sessionUpdate: 'tool_call', ...toolCall, status: 'pending' })
    try {
      return (chosen = await this.requestPermission(toolCall, options, signal))
    } finally {
      const isAllowed = options.some(({ optionId, kind }) => optionId === chosen && kind.startsWith('allow'))
      const status = isAllowed ? 'completed' : 'failed'
      this.send({ sessionUpdate: 'tool_call_update', toolCallId: toolCall.toolCallId, status })
    }
  }
}
