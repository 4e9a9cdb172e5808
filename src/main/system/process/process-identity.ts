import { z } from 'zod'
import { THIS_HOST } from './host-identity'
import { readProcess } from './process-table'

/** Pids are reused, so only a pid with its start time names one process. */
export const processIdentitySchema = z.object({
  pid: z.number().int().positive(),
  started: z.string(),
  host: z.string().optional(),
})
export type ProcessIdentity = z.infer<typeof processIdentitySchema>

/** `null` when the process is gone or a zombie. Throws where the system cannot say. */
export async function identify(pid: number): Promise<ProcessIdentity | null> {
  const entry = await readProcess(pid)
  return entry && { pid, started: entry.started, host: THIS_HOST }
}

export function isOnOtherHost({ host = THIS_HOST }: ProcessIdentity): boolean {
  return host !== THIS_HOST
}

/** A process on another host cannot be checked, and counts as alive. */
export async function isAlive(identity: ProcessIdentity): Promise<boolean> {
  return isOnOtherHost(identity) || (await identify(identity.pid))?.started === identity.started
}
