import { isDeepStrictEqual } from 'node:util'
import type { Proposal } from '#contract/questions'
import type { Concern, Mode } from '#contract/permissions'
import { decide } from '../../permissions/decide'
import type { DescribedCall } from '../../permissions/effects'
import type { Decision, Placed } from '../../permissions/policy'
import { amendForShell } from '../../permissions/shell-state'
import { disk } from '../../workspace/files/disk'
import { type Access, type Clearance, createClearance } from './clearance'
import { autoBlockText, refusalText, userDenialText } from './denials'
import { approveHost } from './hosts'
import {
  type ApprovalOptions,
  type Ask,
  askPermission,
  type PermissionRequest,
  type ProposedCall,
} from './question'

/** `denial` is the message for the model. */
export type Ruling = { clearance: Clearance } | { denial: string }

type Question = Extract<Decision, { verdict: 'ask' | 'judge' }>

function toProposal({ tool, input, effects, proposal }: ProposedCall): Proposal {
  const [effect] = effects
  if (proposal) return proposal
  return effect?.kind === 'read'
    ? { kind: 'read', path: effect.path }
    : { kind: 'call', tool, input: JSON.stringify(input, null, 2) }
}

/** Adds a concern that only the user can approve. No rule can be saved for it. */
function requireApproval(
  concern: Concern,
  decision: Exclude<Decision, { verdict: 'deny' }>,
  mode: Mode,
  placed: Placed,
): Decision {
  const concerns = [concern, ...(decision.verdict === 'allow' ? [] : decision.concerns)]
  return mode === 'dontAsk'
    ? { verdict: 'deny', concerns }
    : { ...placed, verdict: 'ask', concerns, rules: [] }
}

/** Decides whether a call may run: by the rules, by auto mode's judge, or by asking the user. */
export class Approvals {
  readonly #options: ApprovalOptions
  readonly #blocks = new AutoBlocks()
  readonly #unkeepable = new WeakMap<DescribedCall['effects'], Promise<string | null>>()

  constructor(options: ApprovalOptions) {
    this.#options = options
  }

  get hasState(): boolean {
    return this.#blocks.hasCounted
  }

  /** `null` unless the call may run without a question. */
  async unasked(call: DescribedCall & Pick<ProposedCall, 'byHook'>): Promise<Clearance | null> {
    const { access, decision } = await this.#decide(call)
    return decision.verdict === 'allow' ? { ...createClearance(access, decision), isUnasked: true } : null
  }

  async wouldAsk(call: ProposedCall): Promise<boolean> {
    return (await this.#decide(call)).decision.verdict === 'ask'
  }

  async rule(call: ProposedCall, signal: AbortSignal): Promise<Ruling> {
    const ruling = await this.#rule(call, signal)
    const network = 'clearance' in ruling && ruling.clearance.sandbox?.confinement?.network
    const { proposal } = call
    if (typeof network === 'object' && proposal?.kind === 'command') {
      network.decide = (host, ended) =>
        approveHost(
          this.#options,
          { call, command: proposal.command, host },
          () => this.#blocks.isPaused,
          ended,
        )
    }
    return ruling
  }

  async #rule(call: ProposedCall, signal: AbortSignal): Promise<Ruling> {
    for (;;) {
      const { access, decision } = await this.#decide(call)
      signal.throwIfAborted()
      if (decision.verdict === 'allow')
        return { clearance: { ...createClearance(access, decision), isUnasked: true } }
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
    if (call.byHook === 'ask' && decision.verdict !== 'deny')
      return {
        access,
        decision: requireApproval({ reason: 'hook' }, decision, mode, { placement: decision.placement }),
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

  /** Only the user can let a command destroy something that undo cannot restore. */
  async #amendForLoss(decision: Decision, call: DescribedCall, access: Access): Promise<Decision> {
    const { mode } = access.policy
    const isCommand = call.effects.some(({ kind }) => kind === 'command')
    if (!isCommand || decision.verdict === 'deny' || mode === 'bypassPermissions') return decision
    // A call is decided several times, and counting a large folder takes seconds.
    const counting =
      this.#unkeepable.get(call.effects) ??
      this.#options.findUnkeepable(call, createClearance(access, decision))
    this.#unkeepable.set(call.effects, counting)
    const path = await counting
    return path === null
      ? decision
      : requireApproval({ reason: 'cannot-undo', path }, decision, mode, decision)
  }

  async #isStillValid(call: DescribedCall, decision: Decision): Promise<boolean> {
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
    if (!(await this.#isStillValid(call, decision))) return null
    const entry = { callId: call.id, by: 'auto' as const, note: reason || undefined, usage }
    await this.#options.record({ type: 'approval', decision: isAllowed ? 'once' : 'deny', ...entry })
    if (!isAllowed) {
      this.#blocks.blocked()
      return { denial: autoBlockText(reason) }
    }
    this.#blocks.allowed()
    return { clearance: createClearance(await this.#options.access(), decision) }
  }

  async #ask(
    ask: Ask,
    call: ProposedCall,
    access: Access,
    decision: Question,
    signal: AbortSignal,
  ): Promise<Ruling | null> {
    let saved: string[] | undefined
    const answer = await askPermission(
      ask,
      this.#options,
      {
        request: await this.#createRequest(call, access, decision),
        isOutdated: async () => !(await this.#isStillValid(call, decision)),
        save: async ({ decision: scope, rules = decision.rules }) => {
          if (scope === 'once' || scope === 'deny' || decision.rules.length === 0) return
          await this.#options.saveRules(scope, rules)
          saved = rules
        },
      },
      signal,
    )
    if (!answer) return null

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
    return { clearance: createClearance(now.access, decision, decision.concerns) }
  }

  async #createRequest(call: ProposedCall, access: Access, decision: Question): Promise<PermissionRequest> {
    const { policy, settings } = access
    const { concerns, placement } = decision
    const rules = settings.managedRulesOnly ? [] : decision.rules
    const request = { callId: call.id, tool: call.tool, proposal: toProposal(call), concerns, rules }
    if (request.proposal.kind !== 'command') return { ...request, scope: 'session' }

    // A new settings file in an empty folder would stop the project generator that is about to run.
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

const MAX_BLOCKS_IN_A_ROW = 3
const MAX_BLOCKS_IN_ALL = 20

/** Counts the calls that auto mode blocks. After too many, auto mode pauses and the user is asked instead. */
class AutoBlocks {
  #inARow = 0
  #inAll = 0

  get isPaused(): boolean {
    return this.#inARow >= MAX_BLOCKS_IN_A_ROW || this.#inAll >= MAX_BLOCKS_IN_ALL
  }

  get hasCounted(): boolean {
    return this.#inAll > 0
  }

  blocked(): void {
    this.#inARow++
    this.#inAll++
  }

  /** Records an approval. A user's approval also unpauses auto mode. */
  allowed(): void {
    this.#inARow = 0
    if (this.#inAll >= MAX_BLOCKS_IN_ALL) this.#inAll = 0
  }
}
