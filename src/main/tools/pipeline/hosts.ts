import { type Access, ownHosts, strongestList } from './clearance'
import { type ApprovalOptions, askPermission, type ProposedCall } from './question'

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

/** Decides whether a running command may connect to a host. The command stays in the sandbox. */
export async function approveHost(
  options: ApprovalOptions,
  { call, command, host }: { call: ProposedCall; command: string; host: string },
  isJudgePaused: () => boolean,
  signal: AbortSignal,
): Promise<Denial> {
  for (;;) {
    const access = await options.access()
    const byLists = await decideByLists(access, command, host)
    if (byLists !== undefined) return byLists

    const entry = { type: 'approval' as const, callId: call.id, host }
    if (access.policy.mode === 'auto' && !strongestList(host, access) && !isJudgePaused()) {
      const action = { ...call, tool: 'Connect', input: { host, command } }
      const { isAllowed, reason, usage } = await options.judge(action, access, signal)
      signal.throwIfAborted()
      const decision = isAllowed ? 'once' : 'deny'
      await options.record({ ...entry, decision, by: 'auto', note: reason || undefined, usage })
      return isAllowed ? null : `auto mode blocked it: ${reason}`
    }
    if (!options.ask || access.policy.mode === 'dontAsk')
      return 'it is not an allowed host, and nobody can be asked in this run'

    const answer = await askPermission(
      options.ask,
      options,
      {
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
      },
      signal,
    )
    // Without an answer, the settings changed during the wait.
    if (!answer) continue
    const note = answer.note?.trim() || undefined
    await options.record({ ...entry, decision: answer.decision, note })
    return answer.decision === 'deny' ? `the user denied it${note ? `, saying: ${note}` : ''}` : null
  }
}
