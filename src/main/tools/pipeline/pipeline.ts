import { interpretCall, type Invocation, parseCall } from '#contract/calls'
import { type Part, textPart, type ToolCall } from '#contract/messages'
import { TurnError, errorMessage } from '#contract/errors'
import type { Choice } from '#contract/questions'
import type { ToolResult } from '#contract/results'
import { readInterruption } from '../../agent/interruption'
import type { Tools } from '../../agent/loop'
import { emptyAnswer, mergeAnswers } from '../../extensions/hooks/answers'
import type { Effect } from '../../permissions/effects'
import type { Secrets } from '../../system/secrets/secrets'
import { charactersWithin, withoutMiddle } from '../../agent/tokens'
import type { Ruling } from './approval'
import type { ProposedCall } from './question'
import { correctCall, parseArguments } from './arguments'
import {
  afterCall,
  type Finish,
  fireForCall,
  type Hooks,
  isBlocked,
  type Outcome,
  type ReadyCall,
  listHookRemarks,
} from './call-hooks'
import type { Clearance } from './clearance'
import type { EditCheck } from './edit-check'
import { EditGroups, type EditGroupOptions } from './edit-groups'
import type { Journal } from './journal'
import {
  MAX_RESULT_CHARACTERS,
  type PlannedChange,
  type PreparedCall,
  type ToolContext,
  type ToolOutput,
  withRemarks,
} from './tool'
import { withScratchSpace } from './scratch-calls'

/** What the pipeline needs from the session that it serves. */
export interface PipelineOptions extends EditGroupOptions {
  undo: ToolContext['undo']
  journal: Journal
  editCheck: EditCheck
  hooks: Hooks
  secrets: Secrets
  resultTokens(): number
  seenHash(path: string): string | undefined
  encodings: ToolContext['encodings']
  started(callId: string): void
  showOutput(callId: string, output: string): void
  askUser(callId: string, choices: Choice[], signal: AbortSignal): Promise<Record<string, string> | null>
  planning(callId: string, signal: AbortSignal): ToolContext['planning']
}

type TimedOutput = ToolOutput & { durationMs: number }

const BROKEN_ARGUMENTS =
  'The arguments of this call were cut off or were not a valid JSON object, so it did not run. ' +
  'If they were long, work in smaller pieces: write a short file first, then add to it.'

function cancelled(signal: AbortSignal): Outcome {
  const cause = readInterruption(signal) === 'steer' ? 'sent a new message' : 'stopped the turn'
  return { status: 'cancelled', content: `Cancelled: the user ${cause}, so this call was not carried out.` }
}

async function catchErrors(signal: AbortSignal, finish: Finish): Promise<Outcome> {
  try {
    return await finish()
  } catch (error) {
    // The log could not be written. Going on would make changes that nothing records.
    if (error instanceof TurnError) throw error
    return signal.aborted ? cancelled(signal) : { status: 'error', content: errorMessage(error) }
  }
}

/** The way of every call: correct, validate, describe effects, hooks, decide, record before, run, record after, hooks, trim, log. */
export class ToolPipeline implements Tools {
  readonly #options: PipelineOptions
  readonly #groups: EditGroups

  constructor(options: PipelineOptions) {
    this.#options = options
    this.#groups = new EditGroups(options, {
      runPreHooks: (call, signal, draft) => this.#runPreHooks(call.id, interpretCall(call), signal, draft),
      perform: (ready, signal) => this.#perform(ready, signal),
      write: async (ready, clearance, signal) => {
        const output = await this.#carryOut(
          ready.call.id,
          ready.prepared,
          clearance,
          new AbortController().signal,
        )
        return (toCheck) => this.#runPostHooks(ready, output, toCheck, clearance, signal)
      },
    })
  }

  isReadOnly(call: ToolCall): boolean {
    return this.#options.catalogue.find(parseCall(call).name)?.readOnly === true
  }

  async run(call: ToolCall, signal: AbortSignal): Promise<ToolResult> {
    const invocation = interpretCall(call)
    const begun = this.#groups.take(call.id)
    const outcome = await catchErrors(signal, async () => {
      if (begun) return begun()
      signal.throwIfAborted()
      if (call.broken) return { status: 'error', content: BROKEN_ARGUMENTS }
      const ready = await this.#runPreHooks(call.id, invocation, signal)
      return (await this.#groups.performWithLaterEdits(ready, signal)) ?? this.#perform(ready, signal)
    })
    const result = {
      callId: call.id,
      tool: this.#options.catalogue.find(invocation.name)?.name ?? invocation.name,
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
    const outcome = await catchErrors(signal, async () => {
      signal.throwIfAborted()
      return this.#perform(await this.#runPreHooks(callId, invocation, signal), signal, false)
    })
    return this.#trimmed(outcome)
  }

  /** Reads on the user's behalf, for a mention. Gives `null` where that fails or would have to be asked. */
  async peek(
    invocation: Invocation,
    signal: AbortSignal,
  ): Promise<Pick<ToolResult, 'parts' | 'seen'> | null> {
    try {
      const { prepared, call } = await this.#prepare('', invocation, signal)
      const [effect] = call.effects
      // Documents are dropped from anywhere. Deny rules, ask rules and protected paths still hold.
      const isPdf = this.#options.isAttended && effect?.kind === 'read' && /\.pdf$/i.test(effect.path)
      const mentioned: ProposedCall = isPdf ? { ...call, byHook: 'allow' } : call
      const clearance = await this.#options.approvals.unasked(mentioned)
      return clearance && this.#trimmed(await prepared.run(clearance))
    } catch {
      return null
    }
  }

  async #perform(ready: ReadyCall, signal: AbortSignal, mayAsk = true): Promise<Outcome> {
    const { approvals } = this.#options
    const { prepared, call, answer } = ready
    if (isBlocked(ready)) {
      const note = answer.blocks.join('\n') || answer.halt
      await this.#options.record({ type: 'approval', callId: call.id, decision: 'deny', by: 'hook', note })
      return { status: 'denied', content: `A hook blocked this call: ${note}` }
    }
    const clearance = mayAsk ? null : await approvals.unasked(call)
    const ruling: Ruling = mayAsk
      ? await approvals.rule(call, signal)
      : clearance
        ? { clearance }
        : { denial: 'No rule allows it.' }
    if ('denial' in ruling) return { status: 'denied', content: ruling.denial }
    const output = await this.#carryOut(call.id, prepared, ruling.clearance, signal)
    return this.#runPostHooks(ready, output, prepared.changes ?? [], ruling.clearance, signal)
  }

  /** Describes the call and lets hooks have their say. Input that they rewrite is described afresh. */
  async #runPreHooks(
    id: string,
    invocation: Invocation,
    signal: AbortSignal,
    draft?: PlannedChange,
  ): Promise<ReadyCall> {
    const { hooks, approvals } = this.#options
    let ready = await this.#prepare(id, invocation, signal, draft)
    for (const event of ['PreToolUse', 'PermissionRequest'] as const) {
      const isDue =
        ready.answer.blocks.length === 0 &&
        (await hooks.has(event)) &&
        (event === 'PreToolUse' || (await approvals.wouldAsk(ready.call)))
      if (!isDue) continue
      const said = await fireForCall(hooks, event, ready, signal)
      const answer = mergeAnswers([
        said,
        { ...ready.answer, permission: said.permission ? undefined : ready.answer.permission },
      ])
      const { prepared, call } =
        answer.blocks.length > 0
          ? ready
          : await this.#prepare(
              id,
              { name: ready.call.tool, input: said.input ?? ready.call.input },
              signal,
              draft,
            )
      const byHook = answer.permission === 'deny' ? undefined : answer.permission
      ready = { ...ready, prepared, answer, call: { ...call, byHook } }
    }
    return ready
  }

  async #runPostHooks(
    ready: ReadyCall,
    { durationMs, ...output }: TimedOutput,
    toCheck: readonly PlannedChange[],
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<Outcome> {
    const { hooks, editCheck } = this.#options
    const { call, answer, notes } = ready
    const rewritten = answer.input ? [`A hook changed the input to ${JSON.stringify(call.input)}`] : []
    const remarked = withRemarks(output, [...notes, ...rewritten, ...listHookRemarks(answer)])
    const hooked = await afterCall(hooks, ready, remarked, signal)
    return { ...(await editCheck.after(toCheck, hooked, clearance, signal)), durationMs }
  }

  async #carryOut(
    callId: string,
    approved: PreparedCall,
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<TimedOutput> {
    const { journal } = this.#options
    const prepared = await withScratchSpace(approved, clearance)
    let durationMs = 0
    const run = async (): Promise<ToolOutput> => {
      signal.throwIfAborted()
      if (callId) this.#options.started(callId)
      const startedAt = performance.now()
      return prepared.run(clearance).finally(() => (durationMs = Math.round(performance.now() - startedAt)))
    }
    const isMemory = (effect: Effect): effect is Extract<Effect, { kind: 'write' }> =>
      effect.kind === 'write' && clearance.isMemory?.(effect.path) === true
    const others = prepared.effects.filter((effect) => !isMemory(effect))
    const journalled = prepared.effects
      .filter(isMemory)
      .map(({ path }) => path)
      .sort()
      .reduce(
        (inner, path) => () => journal.aroundMemory(callId, path, inner),
        () => journal.around(callId, { ...prepared, effects: others }, clearance, signal, run),
      )
    const output = await journalled().catch((error: unknown): ToolOutput => {
      if (error instanceof TurnError || signal.aborted) throw error
      return { status: 'error', content: errorMessage(error) }
    })
    return { ...output, durationMs }
  }

  async #prepare(
    callId: string,
    invocation: Invocation,
    signal: AbortSignal,
    draft?: PlannedChange,
  ): Promise<ReadyCall> {
    const options = this.#options
    const { tool, input, notes } = await correctCall(invocation, options.catalogue, options.workspace)
    const prepared = await tool.prepare(parseArguments(tool, input), {
      callId,
      workspace: options.workspace,
      undo: options.undo,
      signal,
      resultTokens: options.resultTokens(),
      seenHash: (path) => options.seenHash(path),
      encodings: options.encodings,
      mayRead: async (path, link) =>
        (await options.approvals.unasked({
          tool: 'Read',
          input: {},
          effects: [{ kind: 'read', path, link }],
        })) !== null,
      draft,
      showOutput: (output) => options.showOutput(callId, output),
      askUser: (choices) => options.askUser(callId, choices, signal),
      planning: options.planning(callId, signal),
    })
    const call = {
      id: callId,
      tool: tool.name,
      input,
      effects: prepared.effects,
      proposal: prepared.proposal,
    }
    return { prepared, call, notes, isReadOnly: tool.readOnly === true, answer: emptyAnswer() }
  }

  #trimmed({
    content,
    status = 'ok',
    details,
    seen,
    alsoSeen,
  }: Outcome): Omit<ToolResult, 'callId' | 'tool' | 'durationMs'> {
    const parts = trimContent(content, this.#options.secrets, this.#options.resultTokens())
    return { status, parts, details, seen, alsoSeen }
  }
}

const TRIM_ADVICE = 'Ask for a smaller part, or send the output to a file and Read that.'

function trimText(text: string, tokens: number): string {
  return withoutMiddle(text, Math.min(MAX_RESULT_CHARACTERS, charactersWithin(text, tokens)), TRIM_ADVICE)
}

/** Makes a tool's content fit to log and to send: no keys, bounded, well formed and never empty. */
export function trimContent(content: string | Part[], secrets: Secrets, tokens: number): Part[] {
  const parts = (typeof content === 'string' ? [textPart(content)] : content)
    .filter((part) => part.type !== 'text' || part.text.trim() !== '')
    .map((part) =>
      part.type === 'text' ? textPart(trimText(secrets.conceal(part.text), tokens).toWellFormed()) : part,
    )
  return parts.length > 0 ? parts : [textPart('(no output)')]
}
