import { randomInt, randomUUID } from 'node:crypto'
import { readdir, readFile, rm } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { z } from 'zod'
import { writePrivateFile } from '../system/private-files'
import { identify, isAlive, processIdentitySchema } from '../system/process-identity'

const claimSchema = z.object({ version: z.literal(1), holder: processIdentitySchema })
const ATTEMPTS = 4

/** The right to write one session's log. */
export interface Claim {
  release(): Promise<void>
}

async function isLive(file: string): Promise<boolean> {
  try {
    const { holder } = claimSchema.parse(JSON.parse(await readFile(file, 'utf8')))
    return await isAlive(holder)
  } catch {
    // Claims are written atomically, so this one was withdrawn or is a leftover.
    return false
  }
}

async function hasRival(folder: string, sessionId: string, own: string): Promise<boolean> {
  const names = (await readdir(folder)).filter((name) => name.startsWith(sessionId) && name.endsWith('.json'))
  for (const file of names.map((name) => path.join(folder, name))) {
    if (file === own) continue
    if (await isLive(file)) return true
    await rm(file, { force: true })
  }
  return false
}

/**
 * Gives `null` while another live process holds the session. Each contender announces itself in a file
 * of its own and then looks for others, so clearing a dead holder's claim can never remove a live one.
 */
export async function claimSession(folder: string, sessionId: string): Promise<Claim | null> {
  const file = path.join(folder, `${sessionId}.${randomUUID()}.json`)
  const content = JSON.stringify({ version: 1, holder: await identify(process.pid) })
  const release = (): Promise<void> => rm(file, { force: true })

  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    await writePrivateFile(file, content)
    if (!(await hasRival(folder, sessionId, file))) return { release }
    await release()
    // Two that arrive together both step back. A random wait lets one of them through.
    if (attempt < ATTEMPTS) await delay(randomInt(5, 40))
  }
  return null
}
