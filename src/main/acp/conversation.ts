import { randomUUID } from 'node:crypto'
import type { ToolCall } from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import type { LiveDelta, SessionEvent, SessionSnapshot, SessionState } from '#contract/events'
import { describePastes } from '#contract/pastes'
import { describeGap, REPLY_WARNINGS } from '#contract/problem-text'
import type { Row, Transcript } from '#contract/transcript'
import { describeEnding, describeRetry } from '../cli/messages'
import { formatReview } from '../cli/review'
import { describeGoal, formatVerdict } from '../cli/verdict'
import type { Buffers } from './buffers'
import { describeCall, findStatus, type ToolRow } from './calls'
import { readImage } from './content'
import { type Editor, verbatim } from './editor'
import { forEditor } from './errors'
import type { SessionView } from './feed'

const RESTORED = 'Files were restored by an undo, redo or rewind'

function isToolRow(row: Row): row is ToolRow {
  return row.kind === 'call' || row.kind === 'check' || row.kind === 'shell'
}

function listRows({ order, byId }: Transcript): [id: string, row: Row][] {
  return order
    .flatMap((id) => (byId[id]?.kind === 'reads' ? byId[id].callIds : id))
    .flatMap((id): [string, Row][] => (byId[id] ? [[id, byId[id]]] : []))
}

/** What a row tells the user, whenever it is shown. */
function describeRow(row: Row, { goal }: Transcript): string {
  if (row.kind === 'notice') return `${row.source}: ${row.text}`
  if (row.kind === 'compaction' && row.text !== null)
    return `Summarised the conversation from ${row.before} to ${row.after} tokens.`
  if (row.kind === 'fallback') return `${row.model} takes over from ${row.replaced}.`
  if (row.kind === 'unrecorded')
    return row.gaps.map((gap) => `Undo cannot restore: ${describeGap(gap)}`).join('\n')
  if (row.kind === 'left-out') return `Not loaded: ${row.files.join(', ')}. To see why: /memory`
  if (row.kind === 'goal-end' && goal)
    return forEditor(describeGoal({ ...goal, status: row.outcome, reason: row.reason, detail: row.detail }))
  if (row.kind === 'end' && row.outcome !== 'stopped' && !row.failure)
    return forEditor(describeEnding(row.outcome))
  return ''
}

/** What a row tells when it is replayed. While it happens, the end of the turn or the command's answer says this. */
function describePastRow(id: string, row: Row, { reviews }: Transcript): string {
  if (row.kind === 'summary') return formatVerdict(row)
  if (row.kind === 'end' && row.failure) return forEditor(describeEnding(row.outcome, row.failure))
  if (row.kind === 'restore')
    return [`${RESTORED}${row.conversation ? ', and so was the conversation' : ''}:`, ...row.restored].join(
      '\n  ',
    )
  const review = reviews[id]
  return review?.result ? formatReview({ ...review, ...review.result }) : ''
}

/** Shows a session's transcript in the editor: each row once, and each call again when its status changes. */
export class Conversation {
  /** The rows that the editor has, each call with its status. */
  readonly #shown = new Map<string, string>()
  /** The calls that have no result yet. */
  readonly #open = new Map<string, ToolCall>()
  #reply = { id: randomUUID(), text: '', reasoning: '' }
  #retryAt = 0
  #hasPlan = false

  constructor(
    private readonly engine: EngineClient,
    private readonly editor: Editor,
    private readonly buffers: Buffers,
  ) {}

  findOpenCall(callId: string): ToolCall | undefined {
    return this.#open.get(callId)
  }

  /** The editor has lost its copy, so the next rows to be shown start from the first. */
  reset(): void {
    this.#shown.clear()
    this.#endReply()
  }

  /** The editor has kept its copy of these rows. */
  skip(transcript: Transcript): void {
    for (const [id, row] of listRows(transcript)) this.#shown.set(id, isToolRow(row) ? findStatus(row) : '')
  }

  async catchUp({ transcript, live }: SessionSnapshot): Promise<void> {
    await this.#showRows(transcript, true)
    this.#stream(live)
  }

  async show(event: SessionEvent, { transcript }: SessionView): Promise<void> {
    if (event.type === 'delta') this.#stream(event.delta)
    else if (event.type === 'state') this.#showState(event.state)
    else if (event.type === 'entry') await this.#showRows(transcript, false)
    else if (this.#endReply().text) this.editor.say('The reply above was cut off. Coppice asks for it again.')
  }

  #stream({ text = '', reasoning = '', output = {} }: LiveDelta): void {
    const reply = this.#reply
    this.editor.think(`${reply.id}-reasoning`, reasoning)
    this.editor.write(reply.id, text)
    reply.reasoning += reasoning
    reply.text += text
    for (const [toolCallId, latest] of Object.entries(output))
      if (latest && this.#open.has(toolCallId))
        this.editor.send({ sessionUpdate: 'tool_call_update', toolCallId, content: [verbatim(latest)] })
  }

  #endReply(): { text: string } {
    const ended = this.#reply
    this.#reply = { id: randomUUID(), text: '', reasoning: '' }
    return ended
  }

  #showState({ running, retry, workingSince }: SessionState): void {
    for (const toolCallId of Object.keys(running)) {
      const call = this.#open.get(toolCallId)
      if (call?.status !== 'pending') continue
      call.status = 'in_progress'
      this.editor.send({ sessionUpdate: 'tool_call_update', toolCallId, status: call.status })
    }
    if (retry && retry.at !== this.#retryAt) this.editor.sayVerbatim(describeRetry(retry))
    this.#retryAt = retry?.at ?? 0
    if (workingSince === null) this.#endReply()
  }

  async #showRows(transcript: Transcript, isPast: boolean): Promise<void> {
    for (const [id, row] of listRows(transcript)) {
      const status = isToolRow(row) ? findStatus(row) : ''
      const before = this.#shown.get(id)
      if (before === status) continue
      this.#shown.set(id, status)
      if (isToolRow(row)) await this.#showCall(id, row, before === undefined, isPast)
      else if (row.kind === 'assistant') this.#showReply(row)
      else if (row.kind === 'user' && isPast) await this.#showMessage(id, row)
      else
        this.editor.sayVerbatim(
          describeRow(row, transcript) || (isPast ? describePastRow(id, row, transcript) : ''),
        )
    }
    const entries = transcript.todos.map(({ content, status }) => ({
      content,
      status,
      priority: 'medium' as const,
    }))
    if (entries.length > 0 || this.#hasPlan) this.editor.publish({ sessionUpdate: 'plan', entries })
    this.#hasPlan = entries.length > 0
  }

  async #showCall(id: string, row: ToolRow, isNew: boolean, isPast: boolean): Promise<void> {
    const call = await describeCall(this.engine, this.editor, id, row)
    this.editor.send(
      isNew ? { sessionUpdate: 'tool_call', ...call } : { sessionUpdate: 'tool_call_update', ...call },
    )
    if (call.status === 'completed' || call.status === 'failed') this.#open.delete(id)
    else this.#open.set(id, call)
    if (!isPast) this.buffers.noteEdits(call.content)
  }

  /** Sends the part of the logged reply that was not streamed. */
  #showReply({ text, reasoning, warnings = [] }: Extract<Row, { kind: 'assistant' }>): void {
    const rest = (whole: string, sent: string): string =>
      whole.startsWith(sent) ? whole.slice(sent.length) : ''
    this.#stream({ text: rest(text, this.#reply.text), reasoning: rest(reasoning, this.#reply.reasoning) })
    this.#endReply()
    for (const { kind, detail } of warnings)
      this.editor.sayVerbatim(REPLY_WARNINGS[kind].replace('{{detail}}', () => detail))
  }

  async #showMessage(messageId: string, { text, images }: Extract<Row, { kind: 'user' }>): Promise<void> {
    const pictures = await Promise.all(images.map((image) => readImage(this.engine, image)))
    for (const content of [text ? { type: 'text' as const, text: describePastes(text) } : null, ...pictures])
      if (content) this.editor.send({ sessionUpdate: 'user_message_chunk', messageId, content })
  }
}
