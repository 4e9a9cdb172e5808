import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test, vi } from 'vitest'
import { firstState, storedStateFile } from '../../../src/main/desktop/stored-state'
import { filesAt } from '../../../src/main/history/checkpoint'
import { lockSession } from '../../../src/main/history/session-lock'
import { SessionLog } from '../../../src/main/history/session-log'
import { parseLayer } from '../../../src/main/settings/layer'
import { settingsPlace } from '../../../src/main/settings/places'
import { TrustStore } from '../../../src/main/settings/trust'
import { createTrustItem } from '../../../src/main/settings/trust-items'
import { BlobStore } from '../../../src/main/system/storage/blobs'
import { identify } from '../../../src/main/system/process/process-identity'
import { projectFolderName } from '../../../src/main/system/storage/paths'
import { recoverInterruptedWrites } from '../../../src/main/system/fs/crash-recovery'
import { makeWorld, startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { results } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { loggedEntries } from '../../support/stored'
import { samplePath } from '../../support/samples'

const SAMPLE_ID = '3f6c1c1e-5b0a-4c53-9f0e-0a1b2c3d4e5f'
const TRUSTED_SETTINGS = {
  permissions: { allow: ['Bash(make *)'] },
  hooks: { Stop: [{ hooks: [{ type: 'command', command: 'make lint' }] }] },
}
const sample = (name: string) => readFileSync(samplePath(name), 'utf8')
const unexpected = (file: string) => expect.fail(`${file} was set aside`)
const copied = (content: string | Buffer) => path.join(scratchFolder({ file: content }), 'file')

test.each(['session-v1.jsonl', 'session-v1-extensions.jsonl'])('the log %s opens whole', async (name) => {
  const file = samplePath(name)
  expect((await SessionLog.open(file)).entries).toEqual(loggedEntries(file))
})

test('a version 1 session goes on', async () => {
  const world = await makeWorld()
  const name = `.costrict/projects/${projectFolderName(world.root)}/${SAMPLE_ID}.coppice.jsonl`
  writeFiles(world.home, { [name]: sample('session-v1.jsonl').replaceAll('/srv/app', world.root) })
  const session = await (await startEngine(world)).open(SAMPLE_ID)
  world.model.script({ text: 'Still here.' })
  expect((await session.run('Go on')).outcome).toBe('done')
  expect(results(world.model.requests[0]!)).toHaveLength(5)
})

test.each([
  ['new andt\n', 'old text\n'],
  ['new and longer\n', 'new and longer\n'],
  ['edited since\n', 'edited since\n'],
])('a version 1 spare makes %j into %j, and another process keeps its file', async (found, mended) => {
  const [spare, others] = ['0000002a', '0000002b'].map((pid) => `.coppice-${pid}${SAMPLE_ID.slice(8)}.tmp`)
  const folder = scratchFolder({ 'a.txt': found, [spare!]: sample('spare-v1.txt'), [others!]: '' })
  await recoverInterruptedWrites([path.join(folder, 'a.txt')], 0x2a)
  expect(readdirSync(folder).sort()).toEqual([others, 'a.txt'])
  expect(readFileSync(path.join(folder, 'a.txt'), 'utf8')).toBe(mended)
})

test('a version 1 checkpoint opens whole', async () => {
  const blobs = new BlobStore(scratchFolder())
  const files = await blobs.put(readFileSync(samplePath('checkpoint-v1.json')))
  const link = { id: '', parent: null, at: 0 }
  const past = await filesAt(
    [
      { type: 'user', parts: [], ...link },
      { type: 'checkpoint', files, ...link },
    ],
    0,
    '/srv/app',
    blobs,
  )
  expect([[...past.files.keys()], past.isExact]).toEqual([
    ['/srv/app/notes/mine.txt', '/srv/app/gone.txt'],
    true,
  ])
})

test('version 1 trust and window state open whole', async () => {
  const trust = new TrustStore(copied(sample('trust-v1.json')), unexpected)
  expect([await trust.isTrusted('/srv/app'), await trust.isTrusted('/srv/other')]).toEqual([true, false])
  const stored = await storedStateFile(copied(sample('window-v1.json')), unexpected).read()
  expect(stored).toEqual(JSON.parse(sample('window-v1.json')))
  const placed = await storedStateFile(copied(sample('window-v1-placement.json')), unexpected).read()
  expect(placed).toEqual(JSON.parse(sample('window-v1-placement.json')))
  const misplaced = sample('window-v1-placement.json').replace('1280', '"wide"')
  expect(await storedStateFile(copied(misplaced), unexpected).read()).toEqual(stored)
})

test('a folder trusted before there were items has none, and approved items stay approved', async () => {
  const before = new TrustStore(copied(sample('trust-v1.json')), unexpected)
  expect(await before.read('/srv/app')).toEqual({ isTrusted: true, items: [] })

  const trust = new TrustStore(copied(sample('trust-v1-items.json')), unexpected)
  const { isTrusted, items } = await trust.read('/srv/app')
  const place = settingsPlace('project', '/srv/app/.costrict/settings.json', '/srv/app')
  const { entries } = parseLayer(place, JSON.stringify(TRUSTED_SETTINGS))
  expect(isTrusted).toBe(true)
  expect(
    entries.map((entry) => createTrustItem(entry, { root: '/srv/app', origin: '/srv/app' }, new Map())?.id),
  ).toEqual(items)
})

test('a version 1 session lock holds while its process lives, and is cleared after', async () => {
  const dead = JSON.parse(sample('claim-v1.json'))
  const live = JSON.stringify({ ...dead, holder: await identify(process.pid) })
  const folder = scratchFolder({ 'one.a.json': JSON.stringify(dead), 'two.a.json': live })
  expect(await lockSession(folder, 'one')).not.toBeNull()
  expect(await lockSession(folder, 'two')).toBeNull()
  expect(readdirSync(folder)).not.toContain('one.a.json')
})

test.each([
  [
    'a BOM, a comment and a trailing comma',
    (json: string) => `\uFEFF// mine\r\n${json.replace('}]', '},]')}`,
  ],
  ['UTF-16', (json: string) => Buffer.from(`\uFEFF${json}`, 'utf16le')],
])('a file saved with %s is read', async (_, saved) => {
  const trust = new TrustStore(copied(saved(sample('trust-v1.json'))), unexpected)
  expect(await trust.isTrusted('/srv/app')).toBe(true)
})

test('an unreadable file is set aside, not overwritten', async () => {
  const onSetAside = vi.fn()
  const stored = storedStateFile(copied('{"version":1,"tabs":[{"root"'), onSetAside)
  expect(await stored.update((state) => state)).toEqual(firstState)
  expect(readFileSync(onSetAside.mock.calls[0]![0], 'utf8')).toBe('{"version":1,"tabs":[{"root"')
})

test('updates made at once are all kept', async () => {
  const trust = new TrustStore(path.join(scratchFolder(), 'trust.json'), unexpected)
  const folders = ['/srv/a', '/srv/b', '/srv/c']
  await Promise.all(folders.map((folder) => trust.trust(folder)))
  expect(await Promise.all(folders.map((folder) => trust.isTrusted(folder)))).toEqual([true, true, true])
})

test("trust reaches a repository's subfolders, but not a repository nested in it", async () => {
  const root = scratchFolder({ '.git/HEAD': '', 'src/a': '', 'vendor/lib/.git/HEAD': '' })
  const trust = new TrustStore(path.join(scratchFolder(), 'trust.json'), unexpected)
  await trust.trust(root)
  expect(await trust.isTrusted(path.join(root, 'src'))).toBe(true)
  expect(await trust.isTrusted(path.join(root, 'vendor/lib'))).toBe(false)
})
