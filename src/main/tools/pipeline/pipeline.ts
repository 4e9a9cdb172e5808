import { interpretCall, type Invocation, parseCall } from '#contract/calls'
import { textPart, type ToolCall } from '#contract/messages'
import { TurnError, errorMessage } from '#contract/errors'
import type { Choice } from '#contract/questions'
import type { ToolResult } from '#contract/results'
import { readInterruption, type Tools } from '../../agent/loop'
import { emptyAnswer, mergeAnswers } from '../../extensions/hooks/answers'
import type { Secrets } from '../../system/secrets/secrets'
import { charactersWithin, withoutMiddle } from '../../agent/tokens'
import type { Ruling } from './approval'
import { correctCall, parseArguments } from './arguments'
import {
  afterCall,
  type Finish,
  fireForCall,
  type Hooks,
  isBlocked,
  listHookRemarks,
  type Outcome,
  type ReadyCall,
  type TimedOutput,
} from './call-hooks'
import type { Clearance } from './clearance'
import type { EditCheck } from './edit-check'
import { EditGroups, type EditGroupOptions } from './edit-groups'
import type { Journal } from './journal'
import {
  MAX_RESULT_CHARACTERS,
  type PlannedChange,
  type ToolContext,
  type ToolOutput,
  withRemarks,
} from './tool'
import { withScratchSpace } from './scratch-calls'

export interface PipelineOptions
  extends EditGroupOptions, Pick<ToolContext, 'undo' | 'seenHash' | 'encodings'> {
  journal: Journal
  editCheck: EditCheck
  hooks: Hooks
  secrets: Secrets
  resultTokens(): number
  started(callId: string): void
  showOutput(callId: string, output: string): void
  askUser(callId: string, choices: Choice[], signal: AbortSignal): Promise<Record<string, string> | null>
  elicit(callId: string): ToolContext['elicit']
  planning(callId: string, signal: AbortSignal): ToolContext['planning']
}

const BROKEN_ARGUMENTS =
  'The arguments of this call were cut off or were not a valid JSON object, so it did not run. ' +
  'If they were long, work in smaller pieces: write a short file first, then add to it.'

const TRIM_ADVICE = 'Ask for a smaller part, or send the output to a file and Read that.'

function cancelled(signal: AbortSignal): Outcome {
  const cause = readInterruption(signal) === 'steer' ? 'sent a new message' : 'stopped the turn'
  return { status: 'cancelled', content: `Cancelled: the user ${cause}, so this call did not run.` }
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

/** Every call passes the numbered steps of this class, in their order. */
export class ToolPipeline implements Tools {
  readonly #groups: EditGroups

  constructor(private readonly options: PipelineOptions) {
    this.#groups = new EditGroups(options, {
      prepare: (call, signal, draft) => this.#prepare(call.id, interpretCall(call), signal, draft),
      perform: (ready, signal) => this.#perform(ready, signal),
      execute: (...step) => this.#execute(...step),
      finish: (...step) => this.#runPostHooks(...step),
    })
  }

  async run(call: ToolCall, signal: AbortSignal): Promise<ToolResult> {
    const invocation = interpretCall(call)
    const begunInGroup = this.#groups.take(call.id)
    const outcome = await catchErrors(signal, async () => {
      if (begunInGroup) return begunInGroup()
      signal.throwIfAborted()
      if (call.broken) return { status: 'error', content: BROKEN_ARGUMENTS }
      const ready = await this.#prepare(call.id, invocation, signal)
      return (await this.#groups.performWithLaterEdits(ready, signal)) ?? this.#perform(ready, signal)
    })
    const result = {
      callId: call.id,
      tool: this.options.catalogue.find(invocation.name)?.name ?? invocation.name,
      ...this.#trim(outcome),
      durationMs: outcome.durationMs ?? 0,
    }
    await this.options.record({ type: 'result', ...result })
    return result
  }

  /** Steps 3 to 5. */
  async #perform(ready: ReadyCall, signal: AbortSignal, mayAsk = true): Promise<Outcome> {
    const ruling = await this.#approve(ready, signal, mayAsk)
    if ('denial' in ruling) return { status: 'denied', content: ruling.denial }
    const output = await this.#execute(ready, ruling.clearance, signal)
    return this.#runPostHooks(ready, output, ruling.clearance, signal)
  }

  /** 1. Finds the tool, corrects and validates the input, and lets the tool describe the call's effects. */
  async #describe(
    callId: string,
    invocation: Invocation,
    signal: AbortSignal,
    draft?: PlannedChange,
  ): Promise<ReadyCall> {
    const options = this.options
    const { tool, input, notes } = await correctCall(invocation, options.catalogue, options.workspace)
    const prepared = await tool.prepare(parseArguments(tool, input), {
      callId,
      workspace: options.workspace,
      undo: options.undo,
      signal,
      resultTokens: options.resultTokens(),
      seenHash: (path) => options.seenHash(path),
      encodings: options.encodings,
      async mayRead(path, link) {
        const effects = [{ kind: 'read', path, link } as const]
        return (await options.approvals.unasked({ tool: 'Read', input: {}, effects })) !== null
      },
      draft,
      showOutput: (output) => options.showOutput(callId, output),
      askUser: (choices) => options.askUser(callId, choices, signal),
      elicit: options.elicit(callId),
      isAttended: options.isAttended,
      planning: options.planning(callId, signal),
    })
    const { effects, proposal } = prepared
    const call = { id: callId, tool: tool.name, input, effects, proposal }
    return { tool, prepared, call, notes, answer: emptyAnswer() }
  }

  /** 2. Runs the hooks on step 1's result. A hook can change the input or the files, so step 1 repeats after it. */
  async #prepare(
    id: string,
    invocation: Invocation,
    signal: AbortSignal,
    draft?: PlannedChange,
  ): Promise<ReadyCall> {
    const { hooks, approvals } = this.options
    const describe = (call: Invocation): Promise<ReadyCall> => this.#describe(id, call, signal, draft)
    let ready = await describe(invocation)
    for (const event of ['PreToolUse', 'PermissionRequest'] as const) {
      if (ready.answer.blocks.length > 0 || !(await hooks.has(event))) continue
      if (event === 'PermissionRequest' && !(await approvals.wouldAsk(ready.call))) continue
      const latest = await fireForCall(hooks, event, ready, signal)
      const permission = latest.permission ? undefined : ready.answer.permission
      const answer = mergeAnswers([latest, { ...ready.answer, permission }])
      const input = latest.input ?? ready.call.input
      const { prepared, call } =
        answer.blocks.length > 0 ? ready : await describe({ name: ready.call.tool, input })
      const byHook = answer.permission === 'deny' ? undefined : answer.permission
      ready = { ...ready, prepared, answer, call: { ...call, byHook } }
    }
    return ready
  }

  /** 3. Decides whether the call may run: by the hooks, the rules, auto mode's judge or the user. */
  async #approve(ready: ReadyCall, signal: AbortSignal, mayAsk: boolean): Promise<Ruling> {
    const { approvals } = this.options
    const { call, answer } = ready
    if (isBlocked(ready)) {
      const note = answer.blocks.join('\n') || answer.halt
      await this.options.record({ type: 'approval', callId: call.id, decision: 'deny', by: 'hook', note })
      return { denial: `A hook blocked this call: ${note}` }
    }
    if (mayAsk) return approvals.rule(call, signal)
    const clearance = await approvals.unasked(call)
    return clearance ? { clearance } : { denial: 'No rule allows it.' }
  }

  /** 4. Runs the call. The journal locks its files, and records them before and after. */
  async #execute(
    { call, prepared: approved }: ReadyCall,
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<TimedOutput> {
    const prepared = await withScratchSpace(approved, clearance)
    let durationMs = 0
    const run = async (): Promise<ToolOutput> => {
      signal.throwIfAborted()
      if (call.id) this.options.started(call.id)
      const startedAt = performance.now()
      return prepared.run(clearance).finally(() => (durationMs = Math.round(performance.now() - startedAt)))
    }
    try {
      const output = await this.options.journal.around(call.id, prepared.effects, clearance, signal, run)
      return { ...output, durationMs }
    } catch (error) {
      if (error instanceof TurnError || signal.aborted) throw error
      return { status: 'error', content: errorMessage(error), durationMs }
    }
  }

  /** 5. Adds the notes on corrections, runs the hooks, and lets language servers check what was written. */
  async #runPostHooks(
    ready: ReadyCall,
    { durationMs, ...output }: TimedOutput,
    clearance: Clearance,
    signal: AbortSignal,
    toCheck = output.changes ?? [],
  ): Promise<Outcome> {
    const { hooks, editCheck, approvals } = this.options
    const { call, answer, notes } = ready
    const rewritten = answer.input ? [`A hook changed the input to ${JSON.stringify(call.input)}`] : []
    const noted = withRemarks(output, [
      ...notes,
      ...rewritten,
      ...listHookRemarks(answer),
      ...approvals.takeNotes(call.id),
    ])
    const hooked = await afterCall(hooks, ready, noted, signal)
    return { ...(await editCheck.after(toCheck, hooked, clearance, signal)), durationMs }
  }

  /** 6. Makes the result safe to log and to send: without keys, limited in size, well formed and never empty. */
  #trim(outcome: Outcome): Omit<ToolResult, 'callId' | 'tool' | 'durationMs'> {
    const { content, status = 'ok', details, seen, alsoSeen } = outcome
    const { secrets } = this.options
    const tokens = outcome.isWhole ? null : this.options.resultTokens()
    const parts = (typeof content === 'string' ? [textPart(content)] : content)
      .filter((part) => part.type !== 'text' || part.text.trim() !== '')
      .map((part) => (part.type === 'text' ? textPart(trimText(secrets.conceal(part.text), tokens)) : part))
    return { status, parts: parts.length > 0 ? parts : [textPart('(no output)')], details, seen, alsoSeen }
  }

  isReadOnly(call: ToolCall): boolean {
    return this.options.catalogue.find(parseCall(call).name)?.readOnly === true
  }

  /** Runs a skill's own command. A command that would need a question is denied. Only its changes are logged. */
  async runUnasked(
    callId: string,
    invocation: Invocation,
    signal: AbortSignal,
  ): Promise<Pick<ToolResult, 'status' | 'parts'>> {
    const outcome = await catchErrors(signal, async () => {
      signal.throwIfAborted()
      return this.#perform(await this.#prepare(callId, invocation, signal), signal, false)
    })
    return this.#trim(outcome)
  }

  /** Reads a file or folder that the user mentions. Gives `null` where that would need a question, or fails. */
  async peek(
    invocation: Invocation,
    signal: AbortSignal,
  ): Promise<Pick<ToolResult, 'parts' | 'seen'> | null> {
    try {
      const { prepared, call } = await this.#describe('', invocation, signal)
      const [effect] = call.effects
      // Users drop documents from anywhere. Deny rules, ask rules and protected paths still apply.
      const isPdf = this.options.isAttended && effect?.kind === 'read' && /\.pdf$/i.test(effect.path)
      const clearance = await this.options.approvals.unasked(isPdf ? { ...call, byHook: 'allow' } : call)
      return clearance && this.#trim(await prepared.run(clearance))
    } catch {
      // Any word after an @ is tried, so most failures only mean that the word is not a file.
      return null
    }
  }
}

function trimText(text: string, tokens: number | null): string {
  if (tokens === null) return text.toWellFormed()
  const limit = Math.min(MAX_RESULT_CHARACTERS, charactersWithin(text, tokens))
  return withoutMiddle(text, limit, TRIM_ADVICE).toWellFormed()
}
