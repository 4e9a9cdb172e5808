import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { connect } from 'node:net'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { serveLinks } from '../../../src/main/engine/daemon/daemon'
import { findPlace } from '../../../src/main/engine/daemon/place'
import { connectLink } from '../../../src/main/remote/link'
import { COPPICE, dialAttach, listDaemons, makeSocketFolder } from '../../support/daemon'
import { makeWorld, until } from '../../support/engine'
import { controlTime, openLink } from '../../support/link'
import { startLaptop } from '../../support/relay'
import { cleanEnvironment } from '../../support/scratch'
import { bash } from '../../support/steps'

const UID = process.getuid?.()

async function start() {
  const world = await makeWorld()
  const temporary = makeSocketFolder()
  const environment = { ...cleanEnvironment(world.home), TMPDIR: temporary }
  return { world, ...world, temporary, environment, folder: path.join(temporary, `coppice-${UID}`) }
}

test('attaches that come together start one engine, which outlives them, and its death is reported', async () => {
  const { root, temporary, environment, folder } = await start()
  const place = await findPlace(environment, COPPICE)
  // What an engine and an attach leave behind when they are killed.
  writeFileSync(place.socket, '')
  symlinkSync(JSON.stringify({ pid: process.pid, started: 'earlier' }), place.lock)
  const { dial, pids } = dialAttach(environment)
  const clients = await Promise.all([1, 2, 3].map(() => openLink({ dial })))
  const { link, states } = clients[0]!
  await link.invoke('project.open', { path: root, options: { trust: true } })
  for (const other of clients.slice(1)) {
    expect(await other.link.invoke('project.status', { root })).toMatchObject({ trusted: true })
    await other.link.close()
  }
  expect(statSync(folder).mode & 0o777).toBe(0o700)
  expect(
    readdirSync(folder)
      .map((name) => path.extname(name))
      .sort(),
  ).toEqual(['.latest', '.pid', '.sock'])

  link.onState(() => link.retryNow())
  const [engine] = listDaemons(temporary)
  process.kill(-pids[0]!, 'SIGHUP')
  await until(() => states.at(-1)?.status === 'connected')
  expect(await link.invoke('project.status', { root })).toMatchObject({ trusted: true })
  expect(listDaemons(temporary)).toEqual([engine])

  process.kill(engine!, 'SIGKILL')
  await expect(link.invoke('project.status', { root })).rejects.toMatchObject({ code: 'link-lost' })
  expect(link.state).toEqual({ status: 'lost', reason: expect.stringContaining('has stopped') })
})

test("a folder that is not private and the user's own is refused, with the reason", async () => {
  const { home, environment, folder } = await start()
  mkdirSync(folder)
  chmodSync(folder, 0o755)
  await expect(connectLink(dialAttach(environment))).rejects.toThrow(
    `${folder} is open to other users. Remove it`,
  )
  expect(readdirSync(folder)).toEqual([])
  if (UID === 0) {
    chownSync(folder, 4242, 4242)
    await expect(findPlace(environment, COPPICE)).rejects.toThrow('belongs to another user')
  }
  rmSync(folder, { recursive: true })
  symlinkSync(home, folder)
  await expect(findPlace(environment, COPPICE)).rejects.toThrow('is a link')
})

async function serveHere({ world, environment }: Awaited<ReturnType<typeof start>>) {
  const place = await findPlace(environment, COPPICE)
  const stop = new AbortController()
  let hasExited = false
  const stopped = new Promise((resolve) => stop.signal.addEventListener('abort', resolve))
  const serving = serveLinks(place, environment, stopped).then(() => void (hasExited = true))
  onTestFinished(() => (stop.abort(), serving))
  await until(() => existsSync(place.pidFile))
  const client = await openLink({ dial: async () => connect(place.socket), local: startLaptop(world).local })
  /** Whether the engine exits within that many seconds. Each step leaves it real time to read files. */
  async function exitsWithin(seconds: number) {
    for (let passed = 0; passed < seconds && existsSync(place.socket); passed += 5) {
      await vi.advanceTimersByTimeAsync(5000)
      await new Promise((resolve) => setTimeout(resolve, 1))
    }
    return !existsSync(place.socket) && until(() => hasExited)
  }
  return { ...client, place, exitsWithin }
}

test('the engine stays for a client and for a job, and exits when it is idle', async () => {
  controlTime()
  const started = await start()
  const { link, openSession, entries, exitsWithin, place } = await serveHere(started)
  expect(await exitsWithin(90)).toBe(false)
  const { at } = await openSession(started.root)
  started.model.script(bash('sleep 600', { run_in_background: true }), {
    text: 'Started.',
  })
  await link.invoke('session.send', { ...at, text: 'Go', when: 'now' })
  await until(() => entries().some(({ type }) => type === 'turn-end'))
  await link.detach()
  // A newer version does not end running work either.
  writeFileSync(place.latestFile, '1')
  expect(await exitsWithin(90)).toBe(false)
  const next = await openLink({ dial: async () => connect(place.socket) })
  await next.link.invoke('project.open', { path: started.root })
  await next.link.close()
  expect(await exitsWithin(30)).toBe(false)
  expect(await exitsWithin(10_000)).toBe(true)
  expect(readdirSync(started.folder)).toEqual([path.basename(place.latestFile)])
})

test('another version has its own engine, and the old one gives up its sessions once they only wait', async () => {
  controlTime()
  const started = await start()
  const { link, openSession, entries, exitsWithin, place } = await serveHere(started)
  const { at } = await openSession(started.root, undefined, { permissionMode: 'default' })
  started.model.script(bash('touch made', { dangerouslyDisableSandbox: true }))
  await link.invoke('session.send', { ...at, text: 'Go', when: 'now' })
  await until(() => entries().some(({ type }) => type === 'assistant'))
  await link.detach()
  expect(await exitsWithin(90)).toBe(false)

  cpSync(COPPICE, path.join(started.home, 'newer.js'))
  const newer = await findPlace(started.environment, path.join(started.home, 'newer.js'))
  expect(newer.socket).not.toBe(place.socket)
  writeFileSync(newer.latestFile, '1')
  expect(await exitsWithin(10_000)).toBe(true)
  expect(readdirSync(path.join(started.home, '.costrict/coppice/claims'))).toEqual([])
})
