import { randomInt, randomUUID } from 'node:crypto'
import { readdir, readFile, rm } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { z } from 'zod'
import { parseJson } from '#contract/json'
import { unlessMissing } from '../system/errors'
import { writePrivateFile } from '../system/fs/private-files'
import { identify, isAlive, processIdentitySchema } from '../system/process/process-identity'
import { logError } from '../system/log'

const lockSchema = z.object({ version: z.literal(1), holder: processIdentitySchema })
const ATTEMPTS = 4

/** The right to write one session's log. */
export interface SessionLock {
  release(): Promise<void>
}

/** Throws if the file cannot be read, since a live holder's lock must never be deleted. */
async function isLive(file: string): Promise<boolean> {
  const text = await unlessMissing(readFile(file, 'utf8'))
  // Lock files are written atomically, so a file that does not parse has no holder.
  const lock = lockSchema.safeParse(parseJson(text ?? '')).data
  return lock !== undefined && isAlive(lock.holder)
}

async function hasOtherHolder(folder: string, sessionId: string, own: string): Promise<boolean> {
  const names = (await readdir(folder)).filter((name) => name.startsWith(sessionId) && name.endsWith('.json'))
  for (const file of names.map((name) => path.join(folder, name))) {
    if (file === own) continue
    if (await isLive(file)) return true
    await rm(file, { force: true })
  }
  return false
}

/** Whether a live process holds the session. After an error, the safe answer is yes. */
export function isSessionLocked(folder: string, sessionId: string): Promise<boolean> {
  return unlessMissing(hasOtherHolder(folder, sessionId, '')).then(Boolean, (error: unknown) => {
    logError('read a session lock', error)
    return true
  })
}

/**
 * Returns `null` while another live process holds the session. Each contender announces itself in a file
 * of its own and then looks for others, so clearing a dead holder's lock can never remove a live one.
 */
export async function lockSession(folder: string, sessionId: string): Promise<SessionLock | null> {
  const file = path.join(folder, `${sessionId}.${randomUUID()}.json`)
  const content = JSON.stringify({ version: 1, holder: await identify(process.pid) })
  const release = (): Promise<void> => rm(file, { force: true })

  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    await writePrivateFile(file, content)
    let isTaken = true
    try {
      isTaken = await hasOtherHolder(folder, sessionId, file)
    } finally {
      if (isTaken) await release()
    }
    if (!isTaken) return { release }
    // Two that arrive together both step back. A random wait lets one of them through.
    if (attempt < ATTEMPTS) await delay(randomInt(5, 40))
  }
  return null
}
