import { appendFile } from 'node:fs/promises'
import { parseCall } from '#contract/calls'
import type { Entry } from '#contract/entries'
import { joinText } from '#contract/messages'
import { Locks } from '../../system/fs/locks'
import { PRIVATE_FILE_MODE, writePrivateFile } from '../../system/fs/private-files'
import { resolveExisting } from '../../system/fs/probe'
import type { SessionLog } from '../session-log'

/** Claude Code writes each block of a reply as a line of its own, and scripts rely on that. */
function formatReply(reply: Extract<Entry, { type: 'assistant' }>): object[] {
  const { id, model, text, reasoning, calls, usage } = reply
  const blocks = [
    ...(reasoning ? [{ type: 'thinking', thinking: reasoning }] : []),
    ...(text ? [{ type: 'text', text }] : []),
    ...calls.map((call) => {
      const { name, input } = parseCall(call)
      return { type: 'tool_use', id: call.id, name, input }
    }),
  ]
  const shared = {
    id: `msg_${id}`,
    type: 'message',
    role: 'assistant',
    model,
    stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
    usage: usage && {
      input_tokens: usage.input - usage.cached - (usage.written ?? 0),
      cache_creation_input_tokens: usage.written ?? 0,
      cache_read_input_tokens: usage.cached,
      output_tokens: usage.output,
    },
  }
  return blocks.map((block) => ({ type: 'assistant', message: { ...shared, content: [block] } }))
}

function formatEntry(entry: Entry): object[] {
  const fromUser = (content: unknown, more = {}): object[] => [
    { type: 'user', message: { role: 'user', content }, ...more },
  ]
  if (entry.type === 'assistant') return formatReply(entry)
  if (entry.type === 'user') return fromUser(joinText(entry.parts))
  if (entry.type === 'summary') return fromUser(entry.text, { isCompactSummary: true })
  if (entry.type === 'context' && ['skill', 'hook'].includes(entry.topic))
    return fromUser(joinText(entry.parts), { isMeta: true })
  if (entry.type !== 'result') return []
  const { callId, parts, status } = entry
  return fromUser([
    { type: 'tool_result', tool_use_id: callId, content: joinText(parts), is_error: status !== 'ok' },
  ])
}

/** A conversation as a file in Claude Code's format, for hooks to read. It is written only when a hook runs. */
export class HookTranscript {
  readonly #locks = new Locks()
  /** How many entries the file holds, the last of them, and the id of its last line. */
  #written: { count: number; last?: Entry; uuid: string | null } | null = null

  constructor(
    private readonly log: Pick<SessionLog, 'header' | 'path'>,
    readonly file: string,
    /** Set for a subagent's conversation. */
    private readonly parentId?: string,
  ) {}

  /** Appends what is new. After a rewind, the file is written again. */
  update(): Promise<void> {
    return this.#locks.hold(['file'], async () => {
      // The user may have cleared the stored output.
      const written = (await resolveExisting(this.file)) && this.#written
      const { header, path } = this.log
      const kept = written && path[written.count - 1] === written.last ? written : null
      const [count, last] = [path.length, path.at(-1)]
      const session = { sessionId: this.parentId ?? header.id, cwd: header.cwd, isSidechain: !!this.parentId }
      let uuid = kept?.uuid ?? null
      const lines = path.slice(kept?.count ?? 0).flatMap((entry) =>
        formatEntry(entry).map((line, index) => {
          const parentUuid = uuid
          uuid = `${entry.id}-${index}`
          const timestamp = new Date(entry.at).toISOString()
          return `${JSON.stringify({ parentUuid, ...session, ...line, uuid, timestamp })}\n`
        }),
      )
      this.#written = null
      if (!kept) await writePrivateFile(this.file, lines.join(''))
      else if (lines.length > 0) await appendFile(this.file, lines.join(''), { mode: PRIVATE_FILE_MODE })
      this.#written = { count, last, uuid }
    })
  }
}
