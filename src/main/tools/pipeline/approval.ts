import { isDeepStrictEqual } from 'node:util'
import type { Proposal } from '#contract/questions'
import type { Concern, Mode } from '#contract/permissions'
import { decide } from '../../permissions/decide'
import type { DescribedCall } from '../../permissions/effects'
import type { Decision, Placed } from '../../permissions/policy'
import { amendForShell } from '../../permissions/shell-state'
import { disk } from '../../workspace/files/disk'
import { type Access, type Clearance, createClearance, ownHosts, strongestList } from './clearance'
import { autoBlockText, refusalText, userDenialText } from './denials'
import {
  type ApprovalOptions,
  type Ask,
  askPermission,
  type OpenQuestion,
  type PermissionRequest,
  type ProposedCall,
} from './question'

const MAX_BLOCKS_IN_A_ROW = 3
const MAX_BLOCKS_IN_ALL = 20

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

/** Why the connection is refused, or `null` if it is allowed. */
type Denial = string | null

/** `undefined` where the lists do not decide. */
async function decideByLists(access: Access, command: string, host: string): Promise<Denial | undefined> {
  const list = strongestList(host, access)
  if (list === 'deny') return 'the settings deny it'
  if (list === 'allow') return null
  if (access.settings.sandbox.managedDomainsOnly) return "the organisation's policy does not list it"
  if (access.settings.sandbox.strictAllowlist) return 'the settings allow only the hosts that they list'
  return !list && (await ownHosts(access, command)).includes(host) ? null : undefined
}

/** Decides whether a call may run: by the rules, by auto mode's judge, or by asking the user. */
export class Approvals {
  readonly #unkeepable = new WeakMap<DescribedCall['effects'], Promise<string | null>>()
  /** By call id: what the user wrote when allowing the call. */
  readonly #notes = new Map<string, string>()
  /** These go with the next result of any call, because a background job asks for a host after its own result. */
  readonly #hostNotes: string[] = []
  #blocksInARow = 0
  #blocksInAll = 0

  constructor(private readonly options: ApprovalOptions) {}

  get hasState(): boolean {
    return this.#blocksInAll > 0
  }

  /** After auto mode has blocked too many calls, the user is asked instead. */
  get #isJudgePaused(): boolean {
    return this.#blocksInARow >= MAX_BLOCKS_IN_A_ROW || this.#blocksInAll >= MAX_BLOCKS_IN_ALL
  }

  #noteApproval(): void {
    this.#blocksInARow = 0
    if (this.#blocksInAll >= MAX_BLOCKS_IN_ALL) this.#blocksInAll = 0
  }

  /** For the call's result. */
  takeNotes(callId: string): string[] {
    const note = this.#notes.get(callId)
    this.#notes.delete(callId)
    return [...(note ? [note] : []), ...this.#hostNotes.splice(0)]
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
      network.decide = (host, ended) => this.#approveHost(call, proposal.command, host, ended)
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

      const { ask } = this.options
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
    const access = await this.options.access()
    const { policy } = access
    const mode = call.byHook === 'allow' && policy.mode !== 'plan' ? 'bypassPermissions' : policy.mode
    const byRules = await amendForShell(await decide(call, { ...policy, mode }, disk), call, policy, disk)
    const decision = await this.#amendForLoss(byRules, call, access)
    if (decision.verdict === 'deny') return { access, decision }
    if (call.byHook === 'ask') {
      const placed = { placement: decision.placement }
      return { access, decision: requireApproval({ reason: 'hook' }, decision, mode, placed) }
    }
    if (decision.verdict !== 'judge' || !this.#isJudgePaused) return { access, decision }
    const placement = decision.placement === 'domains' ? 'network' : decision.placement
    const concerns: Concern[] = [{ reason: 'auto-paused' }, ...decision.concerns]
    return { access, decision: { verdict: 'ask', placement, concerns, rules: decision.rules } }
  }

  /** Only the user can let a command destroy something that undo cannot restore. */
  async #amendForLoss(decision: Decision, call: DescribedCall, access: Access): Promise<Decision> {
    const { mode } = access.policy
    const isCommand = call.effects.some(({ kind }) => kind === 'command')
    if (!isCommand || decision.verdict === 'deny' || mode === 'bypassPermissions') return decision
    // A call is decided several times, and counting a large folder takes seconds.
    const counting =
      this.#unkeepable.get(call.effects) ??
      this.options.findUnkeepable(call, createClearance(access, decision))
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
    await this.options.record({ type: 'approval', callId: id, decision: 'deny', ...cause })
    return { denial: refusalText(concerns) }
  }

  async #judge(
    call: ProposedCall,
    access: Access,
    decision: Question,
    signal: AbortSignal,
  ): Promise<Ruling | null> {
    const { isAllowed, reason, usage } = await this.options.judge(call, access, signal)
    signal.throwIfAborted()
    if (!(await this.#isStillValid(call, decision))) return null
    const entry = { callId: call.id, by: 'auto' as const, note: reason || undefined, usage }
    await this.options.record({ type: 'approval', decision: isAllowed ? 'once' : 'deny', ...entry })
    if (!isAllowed) {
      this.#blocksInARow++
      this.#blocksInAll++
      return { denial: autoBlockText(reason) }
    }
    this.#noteApproval()
    return { clearance: createClearance(await this.options.access(), decision) }
  }

  async #ask(
    ask: Ask,
    call: ProposedCall,
    access: Access,
    decision: Question,
    signal: AbortSignal,
  ): Promise<Ruling | null> {
    let saved: string[] | undefined
    const question: OpenQuestion = {
      request: await this.#createRequest(call, access, decision),
      isOutdated: async () => !(await this.#isStillValid(call, decision)),
      save: async ({ decision: scope, rules = decision.rules }) => {
        if (scope === 'once' || scope === 'deny' || decision.rules.length === 0) return
        await this.options.saveRules(scope, rules)
        saved = rules
      },
    }
    const answer = await askPermission(ask, this.options, question, signal)
    if (!answer) return null

    const note = answer.note?.trim() || undefined
    const entry = { callId: call.id, decision: answer.decision, note, rules: saved }
    await this.options.record({ type: 'approval', ...entry })
    if (answer.decision === 'deny') return { denial: userDenialText(note) }
    const now = await this.#decide(call)
    if (now.decision.verdict === 'deny') return this.#refuse(call, now.decision)
    if (this.#isJudgePaused) this.#noteApproval()
    if (note) this.#notes.set(call.id, `The user allowed this call, and said: ${note}`)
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

  /** Decides whether a running command may connect to a host. The command stays in the sandbox. */
  async #approveHost(
    call: ProposedCall,
    command: string,
    host: string,
    signal: AbortSignal,
  ): Promise<Denial> {
    const options = this.options
    for (;;) {
      const access = await options.access()
      const byLists = await decideByLists(access, command, host)
      if (byLists !== undefined) return byLists

      const entry = { type: 'approval' as const, callId: call.id, host }
      if (access.policy.mode === 'auto' && !strongestList(host, access) && !this.#isJudgePaused) {
        const action = { ...call, tool: 'Connect', input: { host, command } }
        const { isAllowed, reason, usage } = await options.judge(action, access, signal)
        signal.throwIfAborted()
        const decision = isAllowed ? 'once' : 'deny'
        await options.record({ ...entry, decision, by: 'auto', note: reason || undefined, usage })
        return isAllowed ? null : `auto mode blocked it: ${reason}`
      }
      if (!options.ask || access.policy.mode === 'dontAsk')
        return 'it is not an allowed host, and nobody can be asked in this run'

      const question: OpenQuestion = {
        request: {
          callId: call.id,
          tool: call.tool,
          proposal: { kind: 'host', host, command },
          concerns: [{ reason: 'host' }],
          rules: [host],
          scope: 'local',
        },
        isOutdated: async () => (await decideByLists(await options.access(), command, host)) !== undefined,
        async save({ decision }) {
          if (decision !== 'deny') await options.saveHost(decision === 'once' ? 'session' : decision, host)
        },
      }
      const answer = await askPermission(options.ask, options, question, signal)
      // Without an answer, the settings changed during the wait.
      if (!answer) continue
      const note = answer.note?.trim() || undefined
      await options.record({ ...entry, decision: answer.decision, note })
      if (answer.decision === 'deny') return `the user denied it${note ? `, saying: ${note}` : ''}`
      if (note) this.#hostNotes.push(`The user allowed ${host}, and said: ${note}`)
      return null
    }
  }
}
