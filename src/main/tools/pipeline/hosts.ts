import type { Rule, RuleList } from '#contract/permissions'
import type { PermissionAnswer } from '#contract/questions'
import { allowsDomain, domainPatterns } from '../../permissions/rules/domains'
import type { HostFilter } from '../../sandbox/confinement'
import type { ApprovalOptions, ProposedCall } from './approval'
import type { Access } from './clearance'

/** The patterns of one list, from the sandbox's settings and from `WebFetch(domain:…)` rules. */
function patternsIn(list: RuleList, { policy, settings: { sandbox }, hosts }: Access): string[] {
  const counts = ({ scope }: Rule): boolean =>
    list !== 'allow' || !sandbox.managedDomainsOnly || scope === 'managed'
  const listed = hosts.filter((host) => host.list === list).map(({ text }) => text)
  return [...listed, ...domainPatterns(policy.rules.filter(counts), list)]
}

/** `name` is a host, or one port of this machine. */
function strongestList(name: string, access: Access): RuleList | undefined {
  const host = name.replace(/:\d+$/, '')
  const spellings = [
    name,
    host,
    ...(host === 'localhost' ? [name.replace(host, '127.0.0.1'), '127.0.0.1'] : []),
  ]
  const isIn = (list: RuleList): boolean =>
    spellings.some((one) => allowsDomain(one, patternsIn(list, access)))
  return (['deny', 'ask', 'allow'] as const).find(isIn)
}

async function ownHosts(access: Access, command: string): Promise<string[]> {
  const { managedDomainsOnly, strictAllowlist } = access.settings.sandbox
  if (access.policy.mode !== 'auto' || managedDomainsOnly || strictAllowlist) return []
  const { registries, remotes } = await access.projectHosts(command)
  return [...registries, ...remotes]
}

/** The network of a command that somebody has approved: all of it, unless the sandbox's settings limit that. */
export function approvedNetwork(access: Access): HostFilter | 'network' {
  const { managedDomainsOnly, strictAllowlist } = access.settings.sandbox
  if (managedDomainsOnly || strictAllowlist) return hostFilter(access)
  const denied = access.hosts.filter(({ list }) => list === 'deny')
  if (denied.length === 0) return 'network'
  // This machine has several names, so a connection to it is then decided by its port.
  const isLocal = (host: string): boolean => /localhost(:|$)|^127\.|^::1$|^0\.0\.0\.0$/.test(host)
  const deniesLocal = denied.some(({ text }) => isLocal(text))
  return {
    ...hostFilter(access),
    allows: (host) => strongestList(host, access) !== 'deny' && !(deniesLocal && isLocal(host)),
  }
}

/** The hosts that a command may reach without a question. */
export function hostFilter(access: Access): HostFilter {
  return {
    allows: (host) => strongestList(host, access) === 'allow',
    localHosts: async (command) =>
      [...patternsIn('allow', access), ...(await ownHosts(access, command))].filter(
        (name) => (strongestList(name, access) ?? 'allow') === 'allow',
      ),
  }
}

/** Settles whether a running command may connect to a host that no list names. The command stays in the sandbox. */
export class HostApprovals {
  constructor(
    private readonly options: ApprovalOptions,
    private readonly isJudgePaused: () => boolean,
  ) {}

  /** Gives the reason for refusing, or `null`. */
  async decide(
    call: ProposedCall,
    command: string,
    host: string,
    signal: AbortSignal,
  ): Promise<string | null> {
    const { options } = this
    for (;;) {
      const access = await options.access()
      const settled = await this.#byLists(access, command, host)
      if (settled !== undefined) return settled

      const entry = { type: 'approval' as const, callId: call.id, host }
      if (access.policy.mode === 'auto' && !strongestList(host, access) && !this.isJudgePaused()) {
        const action = { ...call, tool: 'Connect', input: { host, command } }
        const { isAllowed, reason, usage } = await options.judge(action, access, signal)
        signal.throwIfAborted()
        await options.record({
          ...entry,
          decision: isAllowed ? 'once' : 'deny',
          by: 'auto',
          note: reason || undefined,
          usage,
        })
        return isAllowed ? null : `auto mode blocked it: ${reason}`
      }
      if (!options.ask || access.policy.mode === 'dontAsk')
        return 'it is not an allowed host, and nobody can be asked in this run'

      const answer = await this.#ask(call, command, host, signal)
      // Without an answer, the settings changed during the wait.
      if (!answer) continue
      const note = answer.note?.trim() || undefined
      await options.record({ ...entry, decision: answer.decision, note })
      return answer.decision === 'deny' ? `the user denied it${note ? `, saying: ${note}` : ''}` : null
    }
  }

  async #byLists(access: Access, command: string, host: string): Promise<string | null | undefined> {
    const list = strongestList(host, access)
    if (list === 'deny') return 'the settings deny it'
    if (list === 'allow') return null
    if (access.settings.sandbox.managedDomainsOnly) return "the organisation's policy does not list it"
    if (access.settings.sandbox.strictAllowlist) return 'the settings allow only the hosts that they list'
    return !list && (await ownHosts(access, command)).includes(host) ? null : undefined
  }

  async #ask(
    call: ProposedCall,
    command: string,
    host: string,
    signal: AbortSignal,
  ): Promise<PermissionAnswer | null> {
    const { options } = this
    const withdrawal = new AbortController()
    let isAnswering = false
    const review = async (): Promise<void> => {
      const settled = await this.#byLists(await options.access(), command, host)
      if (settled !== undefined && !isAnswering) withdrawal.abort()
    }
    const accept = async ({ decision }: PermissionAnswer): Promise<void> => {
      if (decision === 'deny') return
      // The host that is being saved would withdraw this very question.
      isAnswering = true
      await options.saveHost(decision === 'once' ? 'session' : decision, host).catch((error: unknown) => {
        isAnswering = false
        throw error
      })
    }
    const request = {
      callId: call.id,
      tool: call.tool,
      proposal: { kind: 'host' as const, host, command },
      concerns: [{ reason: 'host' as const }],
      rules: [host],
      scope: 'local' as const,
    }
    const stopListening = options.onChange(() => void review())
    try {
      return (await options.ask?.(request, AbortSignal.any([signal, withdrawal.signal]), accept)) ?? null
    } catch (error) {
      if (withdrawal.signal.aborted) return null
      throw error
    } finally {
      stopListening()
    }
  }
}
