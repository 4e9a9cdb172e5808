import { decide } from '../../permissions/decide'
import { disk } from '../../workspace/files/disk'
import { type Access, type Clearance, createClearance } from './clearance'

/** The user's word stands for every approval, so only a denial keeps the command from running. Throws the reason. */
export async function clearConfirmed(access: Access, command: string, cwd: string): Promise<Clearance> {
  if (access.policy.isBroken)
    throw new Error('A settings file cannot be read, so its deny rules are unknown.')
  const call = { tool: 'Bash', input: { command }, effects: [{ kind: 'command' as const, command, cwd }] }
  const decision = await decide(call, { ...access.policy, mode: 'bypassPermissions' }, disk)
  if (decision.verdict === 'allow') return createClearance(access, decision)
  // Nobody is asked, so a command that would need a question to leave the sandbox stays in it.
  if (decision.verdict !== 'deny') return createClearance(access, { ...decision, placement: 'network' })
  const rules = decision.concerns.flatMap(({ rule }) => rule?.text ?? [])
  throw new Error(
    rules.length > 0
      ? `A rule denies this command: ${rules.join(', ')}`
      : 'The settings require the sandbox, which is not available.',
  )
}
