import { randomInt, randomUUID } from 'node:crypto'
import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { z } from 'zod'
import { parseJson } from '#contract/json'
import { unlessMissing } from '../system/errors'
import { writePrivateFile } from '../system/fs/private-files'
import { identify, isAlive, isOnOtherHost, processIdentitySchema } from '../system/process/process-identity'
import { logError, loggedUnlessMissing } from '../system/log'

const lockSchema = z.object({ version: z.literal(1), holder: processIdentitySchema })
const ATTEMPTS = 4
/** Another host cannot check the holder, and goes by the time of the file, which the holder renews. */
const RENEW_MS = 30_000
const EXPIRY_MS = 5 * 60_000

/** The right to write one session's log. */
export interface SessionLock {
  release(): Promise<void>
}

/** Throws if the file cannot be read, since a live holder's lock must never be deleted. */
async function isLive(file: string): Promise<boolean> {
  const text = await unlessMissing(readFile(file, 'utf8'))
  // Lock files are written atomically, so a file that does not parse has no holder.
  const lock = lockSchema.safeParse(parseJson(text ?? '')).data
  if (!lock || !isOnOtherHost(lock.holder)) return lock !== undefined && isAlive(lock.holder)
  const stats = await unlessMissing(stat(file))
  return stats !== null && Date.now() - stats.mtimeMs < EXPIRY_MS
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
  let renewal: NodeJS.Timeout | undefined
  const renew = (): void =>
    void utimes(file, new Date(), new Date()).catch(loggedUnlessMissing('renew a session lock'))
  const release = (): Promise<void> => {
    clearInterval(renewal)
    return rm(file, { force: true })
  }

  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    await writePrivateFile(file, content)
    let isTaken = true
    try {
      isTaken = await hasOtherHolder(folder, sessionId, file)
    } finally {
      if (isTaken) await release()
    }
    if (!isTaken) {
      renewal = setInterval(renew, RENEW_MS).unref()
      return { release }
    }
    // Two that arrive together both step back. A random wait lets one of them through.
    if (attempt < ATTEMPTS) await delay(randomInt(5, 40))
  }
  return null
}
