import { randomUUID } from 'node:crypto'
import { open, readFile, rm, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { setConfigValues } from '../../../git/config-command'
import { isHarmlessSetting } from '../../../git/harmless-settings'
import { errorCode } from '../../../system/errors'
import { findAccess } from '../../plan/access-rules'
import { REMOTE_KEY } from '../addresses'
import { type BrokerContext, type RequestByKind, RequestDeclined, type RequestSource } from './request'

const LOCK_TRIES = 100

/** A remote is reachable with the user's credentials, so a new address must have been seen by whoever approved the line. */
async function isAcceptable(source: RequestSource, key: string, values: readonly string[]): Promise<boolean> {
  if (!isHarmlessSetting(key, values)) return false
  const isAddress = (value: string): boolean =>
    REMOTE_KEY.test(key) || (/\.(push)?(remote|default)$/.test(key) && /[/:]/.test(value))
  const known = await Promise.all(values.filter(isAddress).map((value) => source.knownAddress(value)))
  return known.every(Boolean)
}

/** Takes the lock that git itself takes. */
async function lock(file: string): Promise<string> {
  const locked = `${file}.lock`
  for (let tries = 1; ; tries++) {
    try {
      await writeFile(locked, '', { flag: 'wx' })
      return locked
    } catch (error) {
      if (errorCode(error) !== 'EEXIST' || tries === LOCK_TRIES) throw error
      await sleep(20)
    }
  }
}

/** Saves what git changed in the wrapper's private copy of a repository's configuration. */
export async function saveConfig(
  { plan, environment, privateFolder }: BrokerContext,
  source: RequestSource,
  { directory, changes }: RequestByKind<'config'>,
): Promise<void> {
  const isOpen =
    plan.git.repositories.some(({ common }) => common === directory) &&
    findAccess(plan.fileAccess.rules, directory) === 'write'
  if (!isOpen) throw new RequestDeclined(`The configuration in ${directory} is read-only for commands.`)
  const acceptable = await Promise.all(changes.map(([key, values]) => isAcceptable(source, key, values)))
  const refused = changes.filter((_, index) => !acceptable[index]).map(([key]) => key)
  if (refused.length > 0) {
    throw new RequestDeclined(
      `${refused.join(', ')} was not saved. Commands may not change settings that could run a program, or add an address that the line does not spell out.`,
    )
  }

  const file = path.join(directory, 'config')
  const locked = await lock(file)
  // The command could rewrite the lock file, so the edits are made out of its reach.
  const draft = path.join(privateFolder, `config-${randomUUID()}`)
  const git = { folder: privateFolder, environment: async () => environment }
  try {
    await writeFile(draft, await readFile(file))
    for (const [key, values] of changes) await setConfigValues(git, draft, key, values)
    await overwrite(file, await readFile(draft))
  } finally {
    await rm(locked, { force: true })
  }
}

/** In place, because renaming a new file over this one would lift the read-only mount of every running command. */
async function overwrite(file: string, bytes: Buffer): Promise<void> {
  const handle = await open(file, 'r+')
  try {
    // Blanks hide the old ending from a reader that comes before the file is cut.
    const padding = Buffer.alloc(Math.max(0, (await handle.stat()).size - bytes.length), ' ')
    await handle.writeFile(Buffer.concat([bytes, padding]))
    await handle.truncate(bytes.length)
  } finally {
    await handle.close()
  }
}
