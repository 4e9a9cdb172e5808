import { once } from 'node:events'
import { readFile, rm, writeFile } from 'node:fs/promises'
import { createServer } from 'node:net'
import { logged, logInfo } from '../../system/log'
import { waitFor } from '../../system/waiting'
import { prepareToServe } from '../serve'
import { Engines } from './engines'
import { Links } from './links'
import { findPlace, type Place } from './place'

const CHECK_MS = 5000
/** The engine exits after this many checks in a row have found no client and no work. */
const IDLE_CHECKS = 12

/** Serves links on the place's socket, until the engine is idle or `stopped` resolves. */
export async function serveLinks(
  place: Place,
  environment: NodeJS.ProcessEnv,
  stopped: Promise<unknown>,
): Promise<void> {
  const engines = new Engines(environment)
  const links = new Links(engines)
  const pid = String(process.pid)
  let idleChecks = 0
  const server = createServer((socket) => {
    idleChecks = 0
    void writeFile(place.latestFile, pid).catch(logged('record the latest engine'))
    void links.accept(socket)
  })
  await once(server.listen(place.socket), 'listening')
  await writeFile(place.pidFile, pid).catch(logged('record the pid'))

  async function checkUse(): Promise<'used' | 'idle' | 'replaced'> {
    if (links.presence === 'connected') return 'used'
    const work = await engines.checkWork()
    if (work === 'running') return 'used'
    // The clients have moved to another version, so no answer will come. Exiting frees the sessions for that version.
    const latest = await readFile(place.latestFile, 'utf8').catch(() => '')
    if (latest && latest !== pid && !engines.hasUnattended) return 'replaced'
    return work === 'none' && links.presence === 'none' ? 'idle' : 'used'
  }

  while (idleChecks < IDLE_CHECKS && (await waitFor(stopped, CHECK_MS)) === 'timeout') {
    const use = (await checkUse().catch(logged('look for running work'))) ?? 'used'
    if (use === 'used' || links.presence === 'connected') idleChecks = 0
    // Two checks, so that the moment between two queued turns does not count.
    else idleChecks += use === 'replaced' ? IDLE_CHECKS / 2 : 1
  }
  logInfo('The engine is exiting.')
  const removed = rm(place.pidFile, { force: true }).catch(logged('remove the pid file'))
  server.close()
  links.close()
  await Promise.all([removed, engines.close()])
}

/** The process that `coppice serve --attach` starts. Gives the exit code. */
export async function runDaemon(): Promise<number> {
  await serveLinks(await findPlace(process.env), process.env, prepareToServe())
  return 0
}
