import { z } from 'zod'
import { readProcess } from './process-table'

/** Pids are reused, so only a pid with its start time names one process. */
export const processIdentitySchema = z.object({ pid: z.number().int().positive(), started: z.string() })
export type ProcessIdentity = z.infer<typeof processIdentitySchema>

/** `null` when the process is gone or a zombie. Throws where the system cannot say. */
export async function identify(pid: number): Promise<ProcessIdentity | null> {
  const entry = await readProcess(pid)
  return entry && { pid, started: entry.started }
}

export async function isAlive(identity: ProcessIdentity): Promise<boolean> {
  return (await identify(identity.pid))?.started === identity.started
}
