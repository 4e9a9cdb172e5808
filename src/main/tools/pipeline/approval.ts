import { isDeepStrictEqual } from 'node:util'
import type { EntryOf } from '#contract/entries'
import type { SaveScope } from '#contract/permissions'
import type { PermissionAnswer, PermissionQuestion, Proposal } from '#contract/questions'
import type { Verdict } from '../../agent/judge'
import { decide } from '../../permissions/decide'
import type { DescribedCall } from '../../permissions/effects'
import type { Decision } from '../../permissions/policy'
import { amendForShell } from '../../permissions/shell-state'
import { disk } from '../../workspace/files/disk'
import { AutoBlocks } from './auto-blocks'
import { type Access, type Clearance, clearanceOf } from './clearance'
import { autoBlockText, refusalText, userDenialText } from './denials'
import { HostApprovals } from './hosts'

export type PermissionRequest = Omit<PermissionQuestion, 'kind' | 'id'>

export interface ProposedCall extends DescribedCall {
  id: string
  proposal: Proposal | undefined
  /** A hook's word. `allow` settles what a broad rule would, and never a deny or ask rule. */
  byHook?: 'allow' | 'ask'
}

/** The user is asked until `signal` aborts. While `accept` rejects their answer, the question stays open. */
export type Ask = (
  request: PermissionRequest,
  signal: AbortSignal,
  accept: (answer: PermissionAnswer) => Promise<void>,
) => Promise<PermissionAnswer>

export interface ApprovalOptions {
  access(): Promise<Access>
  /** Calls `listener` whenever `access` may have changed, until the returned function is called. */
  onChange(listener: () => void): () => void
  /** `null` where there is nobody to ask. */
  ask: Ask | null
  judge(call: ProposedCall, access: Access, signal: AbortSignal): Promise<Verdict>
  /** The first path that the call would destroy and that undo could not bring back. */
  findUnkeepable(call: DescribedCall, clearance: Clearance): Promise<string | null>
  saveRules(scope: SaveScope, rules: readonly string[]): Promise<void>
  saveHost(scope: SaveScope, host: string): Promise<void>
  record(body: Omit<EntryOf<'approval'>, 'id' | 'parent' | 'at'>): Promise<void>
}

/** `denial` is what to tell the model. */
export type Ruling = { clearance: Clearance } | { denial: string }

type Question = Extract<Decision, { verdict: 'ask' | 'judge' }>

function proposalOf({ tool, input, effects, proposal }: ProposedCall): Proposal {
  const [effect] = effects
  if (proposal) return proposal
  return effect?.kind === 'read'
    ? { kind: 'read', path: effect.path }
    : { kind: 'call', tool, input: JSON.stringify(input, null, 2) }
}

/** Settles whether a call may run: by the rules, by auto mode's judge, or by asking the user. */
export class Approvals {
  readonly #options: ApprovalOptions
  readonly #blocks = new AutoBlocks()
  readonly #hosts: HostApprovals
  readonly #unkeepable = new WeakMap<DescribedCall['effects'], Promise<string | null>>()

  constructor(options: ApprovalOptions) {
    this.#options = options
    this.#hosts = new HostApprovals(options, () => this.#blocks.isPaused)
  }

  get hasState(): boolean {
    return this.#blocks.hasCounted
  }

  /** `null` unless the call may run without a question. */
  async unasked(call: DescribedCall): Promise<Clearance | null> {
    const { access, decision } = await this.#decide(call)
    return decision.verdict === 'allow' ? clearanceOf(access, decision) : null
  }

  async wouldAsk(call: ProposedCall): Promise<boolean> {
    return (await this.#decide(call)).decision.verdict === 'ask'
  }

  async rule(call: ProposedCall, signal: AbortSignal): Promise<Ruling> {
    const ruling = await this.#rule(call, signal)
    const network = 'clearance' in ruling && ruling.clearance.sandbox?.confinement?.network
    const { proposal } = call
    if (typeof network === 'object' && proposal?.kind === 'command') {
      network.decide = (host, ended) => this.#hosts.decide(call, proposal.command, host, ended)
    }
    return ruling
  }

  async #rule(call: ProposedCall, signal: AbortSignal): Promise<Ruling> {
    for (;;) {
      const { access, decision } = await this.#decide(call)
      signal.throwIfAborted()
      if (decision.verdict === 'allow') return { clearance: clearanceOf(access, decision) }
      if (decision.verdict === 'deny') return this.#refuse(call, decision)

      const { ask } = this.#options
      let ruling: Ruling | null
      if (decision.verdict === 'judge') ruling = await this.#judge(call, access, decision, signal)
      else if (ask) ruling = await this.#ask(ask, call, access, decision, signal)
      else ruling = await this.#refuse(call, decision)
      // Without a ruling, the rules or the mode changed during the wait.
      if (ruling) return ruling
    }
  }

  async #decide(
    call: DescribedCall & Pick<ProposedCall, 'byHook'>,
  ): Promise<{ access: Access; decision: Decision }> {
    const access = await this.#options.access()
    const { policy } = access
    const mode = call.byHook === 'allow' && policy.mode !== 'plan' ? 'bypassPermissions' : policy.mode
    const byRules = await amendForShell(await decide(call, { ...policy, mode }, disk), call, policy, disk)
    const decision = await this.#amendForLoss(byRules, call, access)
    if (call.byHook === 'ask' && decision.verdict !== 'deny') {
      const concerns = [
        { reason: 'hook' as const },
        ...(decision.verdict === 'allow' ? [] : decision.concerns),
      ]
      return {
        access,
        decision:
          mode === 'dontAsk'
            ? { verdict: 'deny', concerns }
            : { verdict: 'ask', placement: decision.placement, concerns, rules: [] },
      }
    }
    if (decision.verdict !== 'judge' || !this.#blocks.isPaused) return { access, decision }
    return {
      access,
      decision: {
        verdict: 'ask',
        placement: decision.placement === 'domains' ? 'network' : decision.placement,
        concerns: [{ reason: 'auto-paused' }, ...decision.concerns],
        rules: decision.rules,
      },
    }
  }

  /** No rule and no judge lets a command destroy what cannot be brought back. */
  async #amendForLoss(decision: Decision, call: DescribedCall, access: Access): Promise<Decision> {
    const { mode } = access.policy
    const isCommand = call.effects.some(({ kind }) => kind === 'command')
    if (!isCommand || decision.verdict === 'deny' || mode === 'bypassPermissions') return decision
    // A call is decided several times, and counting a large folder takes seconds.
    const counting =
      this.#unkeepable.get(call.effects) ?? this.#options.findUnkeepable(call, clearanceOf(access, decision))
    this.#unkeepable.set(call.effects, counting)
    const path = await counting
    if (path === null) return decision
    const concerns = [
      { reason: 'cannot-undo' as const, path },
      ...(decision.verdict === 'allow' ? [] : decision.concerns),
    ]
    return mode === 'dontAsk'
      ? { verdict: 'deny', concerns }
      : { ...decision, verdict: 'ask', concerns, rules: [] }
  }

  async #stillHolds(call: DescribedCall, decision: Decision): Promise<boolean> {
    return isDeepStrictEqual((await this.#decide(call)).decision, decision)
  }

  async #refuse(
    { id }: ProposedCall,
    { concerns }: Exclude<Decision, { verdict: 'allow' }>,
  ): Promise<Ruling> {
    const rules = [
      ...new Set(concerns.flatMap(({ reason, rule }) => (reason === 'deny-rule' && rule?.text) || [])),
    ]
    const cause = rules.length > 0 ? { by: 'rule' as const, rules } : { by: 'mode' as const }
    await this.#options.record({ type: 'approval', callId: id, decision: 'deny', ...cause })
    return { denial: refusalText(concerns) }
  }

  async #judge(
    call: ProposedCall,
    access: Access,
    decision: Question,
    signal: AbortSignal,
  ): Promise<Ruling | null> {
    const { isAllowed, reason, usage } = await this.#options.judge(call, access, signal)
    signal.throwIfAborted()
    if (!(await this.#stillHolds(call, decision))) return null
    const entry = { callId: call.id, by: 'auto' as const, note: reason || undefined, usage }
    await this.#options.record({ type: 'approval', decision: isAllowed ? 'once' : 'deny', ...entry })
    if (!isAllowed) {
      this.#blocks.blocked()
      return { denial: autoBlockText(reason) }
    }
    this.#blocks.allowed()
    return { clearance: clearanceOf(await this.#options.access(), decision) }
  }

  async #ask(
    ask: Ask,
    call: ProposedCall,
    access: Access,
    decision: Question,
    signal: AbortSignal,
  ): Promise<Ruling | null> {
    const withdrawal = new AbortController()
    let isAnswering = false
    let saved: string[] | undefined
    const review = async (): Promise<void> => {
      if (!(await this.#stillHolds(call, decision)) && !isAnswering) withdrawal.abort()
    }
    const accept = async ({ decision: scope, rules = decision.rules }: PermissionAnswer): Promise<void> => {
      if (scope === 'once' || scope === 'deny' || decision.rules.length === 0) return
      // The rules that are being saved would withdraw this very question.
      isAnswering = true
      try {
        await this.#options.saveRules(scope, rules)
        saved = rules
      } catch (error) {
        isAnswering = false
        throw error
      }
    }

    const stopListening = this.#options.onChange(() => void review())
    let answer: PermissionAnswer
    try {
      const request = await this.#requestFor(call, access, decision)
      void review()
      answer = await ask(request, AbortSignal.any([signal, withdrawal.signal]), accept)
    } catch (error) {
      if (withdrawal.signal.aborted) return null
      throw error
    } finally {
      stopListening()
    }

    const note = answer.note?.trim() || undefined
    await this.#options.record({
      type: 'approval',
      callId: call.id,
      decision: answer.decision,
      note,
      rules: saved,
    })
    if (answer.decision === 'deny') return { denial: userDenialText(note) }
    const now = await this.#decide(call)
    if (now.decision.verdict === 'deny') return this.#refuse(call, now.decision)
    if (this.#blocks.isPaused) this.#blocks.allowed()
    return { clearance: clearanceOf(now.access, decision, decision.concerns) }
  }

  async #requestFor(call: ProposedCall, access: Access, decision: Question): Promise<PermissionRequest> {
    const { policy, settings } = access
    const { concerns, placement } = decision
    const rules = settings.managedRulesOnly ? [] : decision.rules
    const request = { callId: call.id, tool: call.tool, proposal: proposalOf(call), concerns, rules }
    if (request.proposal.kind !== 'command') return { ...request, scope: 'session' }

    // A settings file would make an empty folder unfit for the scaffolder that is about to run.
    const isEmpty = (await disk.list(policy.root))?.every((name) => name === '.git')
    const isInside = placement !== 'outside'
    const withAutoAllow = { ...policy, sandbox: { ...policy.sandbox, autoAllow: true } }
    const offersAutoAllow =
      isInside &&
      !concerns.some(({ reason }) => reason === 'cannot-undo') &&
      !settings.sandbox.autoAllow.isFixed &&
      (await decide(call, withAutoAllow, disk)).verdict === 'allow'
    return {
      ...request,
      scope: isEmpty ? 'session' : 'local',
      sandbox: { status: access.sandbox, isInside, offersAutoAllow },
    }
  }
}
