import { type Invocation, invocationOf } from '#contract/calls'
import type { EntryBody } from '#contract/entries'
import type { ToolCall } from '#contract/messages'
import { FailureError, messageOf } from '#contract/problems'
import type { Choice } from '#contract/questions'
import type { ResultStatus, ToolResult } from '#contract/results'
import { interruptionOf } from '../agent/interruption'
import type { Tools } from '../agent/loop'
import { type Answer, silence, together } from '../extensions/hooks/answers'
import type { Secrets } from '../system/secrets'
import type { Workspace } from '../workspace/workspace'
import type { Approvals, ProposedCall } from './approval'
import { parseArguments } from './arguments'
import { afterCall, callOccasion, type Hooks, remarksOf } from './call-hooks'
import type { ToolCatalogue } from './catalogue'
import type { Clearance } from './clearance'
import type { EditCheck } from './edit-check'
import type { Journal } from './journal'
import { withRemarks } from './remarks'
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
  hooks: Hooks
  secrets: Secrets
  record(body: EntryBody): Promise<void>
  resultTokens(): number
  seenHash(path: string): string | undefined
  started(callId: string): void
  showOutput(callId: string, output: string): void
  askUser(callId: string, choices: Choice[], signal: AbortSignal): Promise<Record<string, string> | null>
  planning(callId: string, signal: AbortSignal): ToolContext['planning']
}

type Outcome = Omit<ToolOutput, 'status'> & { status?: ResultStatus; durationMs?: number }

interface Heard {
  prepared: PreparedCall
  call: ProposedCall
  isReadOnly: boolean
  answer: Answer
}

const BROKEN_ARGUMENTS =
  'The arguments of this call were cut off or were not a valid JSON object, so it did not run. ' +
  'If they were long, work in smaller pieces: write a short file first, then add to it with Edit.'

function cancelled(signal: AbortSignal): Outcome {
  const cause = interruptionOf(signal) === 'steer' ? 'sent a new message' : 'stopped the turn'
  return { status: 'cancelled', content: `Cancelled: the user ${cause}, so this call was not carried out.` }
}

/** The way of every call: validate, describe effects, hooks, decide, record before, run, record after, hooks, trim, log. */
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
    const outcome: Outcome =
      call.broken && !signal.aborted
        ? { status: 'error', content: BROKEN_ARGUMENTS }
        : await this.#perform(call.id, invocation, signal, true)
    const result = {
      callId: call.id,
      tool: invocation.name,
      ...this.#trimmed(outcome),
      durationMs: outcome.durationMs ?? 0,
    }
    await this.#options.record({ type: 'result', ...result })
    return result
  }

  /** For a skill's own command. It is refused where it would ask, and only its changes are logged. */
  async runUnasked(
    callId: string,
    invocation: Invocation,
    signal: AbortSignal,
  ): Promise<Pick<ToolResult, 'status' | 'parts'>> {
    return this.#trimmed(await this.#perform(callId, invocation, signal, false))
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

  async #perform(
    callId: string,
    invocation: Invocation,
    signal: AbortSignal,
    mayAsk: boolean,
  ): Promise<Outcome> {
    const { approvals, hooks } = this.#options
    try {
      signal.throwIfAborted()
      const heard = await this.#hear(callId, invocation, signal)
      const { prepared, call, isReadOnly, answer } = heard
      if (answer.blocks.length > 0 || answer.halt !== undefined) {
        const note = answer.blocks.join('\n') || answer.halt
        await this.#options.record({ type: 'approval', callId, decision: 'deny', by: 'hook', note })
        return { status: 'denied', content: `A hook blocked this call: ${note}` }
      }
      const clearance = mayAsk ? null : await approvals.unasked(call)
      const ruling = mayAsk
        ? await approvals.rule(call, signal)
        : clearance
          ? { clearance }
          : { denial: 'No rule allows it.' }
      if ('denial' in ruling) return { status: 'denied', content: ruling.denial }

      const { durationMs, ...output } = await this.#carryOut(callId, prepared, ruling.clearance, signal)
      const rewritten = answer.input ? [`A hook changed the input to ${JSON.stringify(call.input)}`] : []
      const hooked = await afterCall(
        hooks,
        call,
        withRemarks(output, [...rewritten, ...remarksOf(answer)]),
        isReadOnly,
        signal,
      )
      return {
        ...(await this.#options.editCheck.after(prepared, hooked, ruling.clearance, signal)),
        durationMs,
      }
    } catch (error) {
      // The log could not be written. Going on would make changes that nothing records.
      if (error instanceof FailureError) throw error
      return signal.aborted ? cancelled(signal) : { status: 'error', content: messageOf(error) }
    }
  }

  /** Describes the call and lets hooks have their say. Input that they rewrite is described afresh. */
  async #hear(id: string, { name, input }: Invocation, signal: AbortSignal): Promise<Heard> {
    const { hooks, approvals, catalogue } = this.#options
    const { name: tool = name, readOnly: isReadOnly = false } = catalogue.find(name) ?? {}
    const describe = async (given: Invocation['input'], answer: Answer): Promise<Heard> => {
      const prepared = await this.#prepare(id, { name, input: given }, signal)
      const byHook = answer.permission === 'deny' ? undefined : answer.permission
      return {
        prepared,
        isReadOnly,
        answer,
        call: { id, tool, input: given, effects: prepared.effects, proposal: prepared.proposal, byHook },
      }
    }
    let heard = await describe(input, silence())
    for (const event of ['PreToolUse', 'PermissionRequest'] as const) {
      const isDue =
        heard.answer.blocks.length === 0 &&
        (await hooks.has(event)) &&
        (event === 'PreToolUse' || (await approvals.wouldAsk(heard.call)))
      if (!isDue) continue
      const said = await hooks.fire(event, callOccasion(heard.call, isReadOnly, signal))
      const answer = together([
        said,
        { ...heard.answer, permission: said.permission ? undefined : heard.answer.permission },
      ])
      heard =
        answer.blocks.length > 0
          ? { ...heard, answer }
          : await describe(said.input ?? heard.call.input, answer)
    }
    return heard
  }

  async #carryOut(
    callId: string,
    prepared: PreparedCall,
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<ToolOutput & { durationMs: number }> {
    const { journal } = this.#options
    let durationMs = 0
    const run = async (): Promise<ToolOutput> => {
      signal.throwIfAborted()
      if (callId) this.#options.started(callId)
      const startedAt = performance.now()
      return prepared.run(clearance).finally(() => (durationMs = Math.round(performance.now() - startedAt)))
    }
    prepared.getReady?.(clearance)
    const { effects } = prepared
    const [first] = effects
    const isMemory = first?.kind === 'write' && clearance.isMemory?.(first.path)
    const output = await (
      isMemory ? journal.aroundMemory(callId, first.path, run) : journal.around(callId, effects, signal, run)
    ).catch((error: unknown): ToolOutput => {
      if (error instanceof FailureError || signal.aborted) throw error
      return { status: 'error', content: messageOf(error) }
    })
    return { ...output, durationMs }
  }

  async #prepare(callId: string, { name, input }: Invocation, signal: AbortSignal): Promise<PreparedCall> {
    const options = this.#options
    const tool = options.catalogue.find(name)
    if (!tool)
      throw new Error(
        `There is no tool named "${name}". Use one of: ${options.catalogue.names.filter((known) => !known.startsWith('mcp__')).join(', ')}.`,
      )
    return tool.prepare(parseArguments(tool, input), {
      callId,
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
