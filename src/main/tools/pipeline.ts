import { type Invocation, invocationOf } from '#contract/calls'
import type { EntryBody } from '#contract/entries'
import type { ToolCall } from '#contract/messages'
import { FailureError, messageOf } from '#contract/problems'
import type { Choice } from '#contract/questions'
import type { ResultStatus, ToolResult } from '#contract/results'
import { interruptionOf } from '../agent/interruption'
import type { Tools } from '../agent/loop'
import type { Secrets } from '../system/secrets'
import type { Workspace } from '../workspace/workspace'
import type { Approvals } from './approval'
import { parseArguments } from './arguments'
import type { ToolCatalogue } from './catalogue'
import type { EditCheck } from './edit-check'
import type { Journal } from './journal'
import type { PreparedCall, ToolContext, ToolOutput } from './tool'
import { trimContent } from './trim'

/** What the pipeline needs from the session that it serves. */
export interface PipelineOptions {
  catalogue: ToolCatalogue
  workspace: Workspace
  undo: ToolContext['undo']
  approvals: Approvals
  journal: Journal
  editCheck: EditCheck
  secrets: Secrets
  record(body: EntryBody): Promise<void>
  resultTokens(): number
  seenHash(path: string): string | undefined
  started(callId: string): void
  showOutput(callId: string, output: string): void
  askUser(callId: string, choices: Choice[], signal: AbortSignal): Promise<Record<string, string> | null>
  planning(callId: string, signal: AbortSignal): ToolContext['planning']
}

type Outcome = Omit<ToolOutput, 'status'> & { status?: ResultStatus }

const BROKEN_ARGUMENTS =
  'The arguments of this call were cut off or were not a valid JSON object, so it did not run. ' +
  'If they were long, work in smaller pieces: write a short file first, then add to it with Edit.'

function cancelled(signal: AbortSignal): Outcome {
  const cause = interruptionOf(signal) === 'steer' ? 'sent a new message' : 'stopped the turn'
  return { status: 'cancelled', content: `Cancelled: the user ${cause}, so this call was not carried out.` }
}

/** The way of every call: validate, describe effects, decide, record before, run, record after, trim, log. */
export class ToolPipeline implements Tools {
  readonly #options: PipelineOptions

  constructor(options: PipelineOptions) {
    this.#options = options
  }

  isReadOnly(call: ToolCall): boolean {
    return this.#options.catalogue.find(invocationOf(call).name)?.readOnly === true
  }

  async run(call: ToolCall, signal: AbortSignal): Promise<ToolResult> {
    const invocation = invocationOf(call)
    let durationMs = 0
    let outcome: Outcome
    try {
      signal.throwIfAborted()
      if (call.broken) throw new Error(BROKEN_ARGUMENTS)
      const prepared = await this.#prepare(call.id, invocation, signal)
      const { effects, proposal } = prepared
      const proposed = { id: call.id, tool: invocation.name, input: invocation.input, effects, proposal }
      const ruling = await this.#options.approvals.rule(proposed, signal)
      if ('denial' in ruling) outcome = { status: 'denied', content: ruling.denial }
      else {
        const { journal } = this.#options
        const run = async (): Promise<ToolOutput> => {
          signal.throwIfAborted()
          this.#options.started(call.id)
          const startedAt = performance.now()
          return prepared
            .run(ruling.clearance)
            .finally(() => (durationMs = Math.round(performance.now() - startedAt)))
        }
        const [first] = effects
        const output = await (first?.kind === 'write' && ruling.clearance.isMemory?.(first.path)
          ? journal.aroundMemory(call.id, first.path, run)
          : journal.around(call.id, effects, signal, run))
        outcome = await this.#options.editCheck.after(prepared, output, ruling.clearance, signal)
      }
    } catch (error) {
      // The log could not be written. Going on would make changes that nothing records.
      if (error instanceof FailureError) throw error
      outcome = signal.aborted ? cancelled(signal) : { status: 'error', content: messageOf(error) }
    }

    const result = { callId: call.id, tool: invocation.name, ...this.#trimmed(outcome), durationMs }
    await this.#options.record({ type: 'result', ...result })
    return result
  }

  /** Reads on the user's behalf, for a mention. Gives `null` where that fails or would have to be asked. */
  async peek(
    invocation: Invocation,
    signal: AbortSignal,
  ): Promise<Pick<ToolResult, 'parts' | 'seen'> | null> {
    try {
      const prepared = await this.#prepare('', invocation, signal)
      const { name: tool, input } = invocation
      const clearance = await this.#options.approvals.unasked({ tool, input, effects: prepared.effects })
      return clearance && this.#trimmed(await prepared.run(clearance))
    } catch {
      return null
    }
  }

  async #prepare(callId: string, { name, input }: Invocation, signal: AbortSignal): Promise<PreparedCall> {
    const options = this.#options
    const tool = options.catalogue.find(name)
    if (!tool)
      throw new Error(`There is no tool named "${name}". Use one of: ${options.catalogue.names.join(', ')}.`)
    return tool.prepare(parseArguments(tool, input), {
      workspace: options.workspace,
      undo: options.undo,
      signal,
      resultTokens: options.resultTokens(),
      seenHash: (path) => options.seenHash(path),
      showOutput: (output) => options.showOutput(callId, output),
      askUser: (choices) => options.askUser(callId, choices, signal),
      planning: options.planning(callId, signal),
    })
  }

  #trimmed({
    content,
    status = 'ok',
    details,
    seen,
  }: Outcome): Omit<ToolResult, 'callId' | 'tool' | 'durationMs'> {
    const parts = trimContent(content, this.#options.secrets, this.#options.resultTokens())
    return { status, parts, details, seen }
  }
}
