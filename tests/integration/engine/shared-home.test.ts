import { randomUUID } from 'node:crypto'
import { existsSync, readdirSync, readFileSync, statSync, utimesSync } from 'node:fs'
import path from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import { lockSession } from '../../../src/main/history/session-lock'
import { Markers } from '../../../src/main/journal/markers'
import { SharedLocks } from '../../../src/main/system/fs/shared-locks'
import { THIS_HOST } from '../../../src/main/system/process/host-identity'
import { makeWorld, startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { controlTime } from '../../support/link'
import { writeFiles } from '../../support/scratch'
import { bash, done } from '../../support/steps'

/** No process here has this pid. */
const OTHER = { pid: 2 ** 30, started: 'another-boot:1', host: '0123456789ab' }
const age = (file: string) => utimesSync(file, new Date(0), new Date(0))

test("an engine leaves another host's records alone, and does not take its work for an overlap", async () => {
  const world = await makeWorld()
  const [id, tag] = [randomUUID(), `@${OTHER.host}`]
  const record = (fields: object) => `${JSON.stringify({ version: 1, owner: OTHER, ...fields })}\n`
  const files = {
    [`processes/${id}.json`]: record({ mark: id, processes: [] }),
    [`activity/${id}.jsonl`]: record({ id, kind: 'command', paths: [world.root] }),
    'sandbox/coppice-sandbox-other.json': record({ folder: '/tmp/coppice-sandbox-other' }),
    [`git-copies/running/copy.${OTHER.pid}.${id}${tag}`]: '',
    [`held/${OTHER.pid}-${id}${tag}/large.tmp`]: '',
  }
  const own = path.join(world.home, '.costrict/coppice')
  writeFiles(own, files)
  const { engine, open } = await startEngine(world, { permissionMode: 'bypassPermissions' })
  world.model.script(bash('touch made'), done)
  await (await open()).run()
  const marker = await new Markers(path.join(own, 'activity')).place('command', [world.root])
  await engine.close()

  expect(await marker.overlaps()).toEqual([])
  expect(Object.keys(files).filter((name) => !existsSync(path.join(own, name)))).toEqual([])
})

test("another host's lock on a session holds until it is no longer renewed", async () => {
  controlTime()
  const folder = scratchFolder({ 'one.other.json': JSON.stringify({ version: 1, holder: OTHER }) })
  expect(await lockSession(folder, 'one')).toBeNull()
  age(path.join(folder, 'one.other.json'))
  const lock = await lockSession(folder, 'one')
  const own = path.join(folder, readdirSync(folder).join())
  expect(JSON.parse(readFileSync(own, 'utf8')).holder.host).toBe(THIS_HOST)

  age(own)
  vi.advanceTimersByTime(30_000)
  await vi.waitUntil(() => statSync(own).mtimeMs > 0, 30_000)
  await lock?.release()
})

test("a write waits for another host's lock, but not for one that a crash left long ago", async () => {
  const name = `${OTHER.pid}-${randomUUID()}@${OTHER.host}.json`
  const folder = scratchFolder({
    [name]: JSON.stringify({ version: 1, started: OTHER.started, keys: ['a'] }),
  })
  const locks = new SharedLocks(folder)
  const writing = locks.hold(['a'], async () => 'written')
  await locks.hold(['b'], async () => undefined)
  expect(await Promise.race([writing, delay(50, 'waiting')])).toBe('waiting')
  age(path.join(folder, name))
  expect(await writing).toBe('written')
})
