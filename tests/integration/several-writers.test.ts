import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { linkSync, readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import type * as Files from 'node:fs/promises'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { savingPlace } from '../../src/main/settings/places'
import { editSettings } from '../../src/main/settings/write-settings'
import { SharedLocks } from '../../src/main/system/shared-locks'
import { Storage } from '../../src/main/system/storage'
import { deleteFile, FileChanged, replaceFile } from '../../src/main/workspace/replace-file'
import { makeWorld } from '../support/engine'
import { scratchFolder } from '../support/folder'
import { journalIn, journalOn } from '../support/journal'
import { call } from '../support/model-server'
import { writeFiles } from '../support/scratch'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import writer from '../support/writer?modulePath'

/** Lets a test act in the instant after a write's last check, which is when it first links the file. */
const instant = vi.hoisted(() => new Map<unknown, () => void>())
vi.mock('node:fs/promises', async (original) => {
  const files = await original<typeof Files>()
  const link: typeof files.link = (from, to) => {
    instant.get(from)?.()
    instant.delete(from)
    return files.link(from, to)
  }
  return { ...files, link }
})

const text = (file: string) => readFileSync(file, 'utf8')
const SAVES = {
  'in place': (file: string, content: string) => writeFileSync(file, content),
  'by a rename': (file: string, content: string) => {
    writeFileSync(`${file}~`, content)
    renameSync(`${file}~`, file)
  },
}

async function startWriter(home: string, ...args: string[]) {
  const child = spawn(process.execPath, [writer, ...args], {
    cwd: home,
    env: { HOME: home, USERPROFILE: home },
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  await once(child.stdout, 'data')
  return child
}

test('eight processes that save settings and trust at once lose nothing', async () => {
  const home = scratchFolder()
  const names = 'ABCDEFGH'.split('')
  const children = await Promise.all(names.map((name) => startWriter(home, 'save', name)))
  const exits = children.map((child) => once(child, 'exit'))
  for (const child of children) child.stdin.end()
  expect((await Promise.all(exits)).map(([code]) => code)).toEqual(names.map(() => 0))

  const keys = names.flatMap((name) => [`${name}1`, `${name}2`, `${name}3`])
  const stored = (name: string) => JSON.parse(text(path.join(home, '.costrict', name)))
  expect(Object.keys(stored('settings.json').env).sort()).toEqual(keys)
  expect(stored('coppice/trust.json').approved[0].items.toSorted()).toEqual(keys)
  expect(readdirSync(path.join(home, '.costrict/coppice/locks'))).toEqual([])
})

test('a lock holds while its process lives, and is taken over when that is killed', async () => {
  const home = scratchFolder()
  const child = await startWriter(home, 'hold', 'file')
  const folder = new Storage({ HOME: home, USERPROFILE: home }).own('locks')
  const order: string[] = []
  const waiting = new SharedLocks(folder).hold(['more', 'file'], async () => order.push('taken'))
  await new SharedLocks(folder).hold(['other'], async () => order.push('other'))
  order.push('killed')
  child.kill('SIGKILL')
  await waiting
  expect([order, readdirSync(folder)]).toEqual([['other', 'killed', 'taken'], []])
})

test('a version 1 lock whose pid now belongs to another process is void', async () => {
  const sample = readFileSync(path.join(import.meta.dirname, '../samples/lock-v1.json'))
  const folder = scratchFolder({ [`${process.pid}-old.json`]: sample })
  await new SharedLocks(folder).hold(['/srv/app/a.txt'], async () => undefined)
  expect(readdirSync(folder)).toEqual([])
})

test('every edit that two engines report in one file is there', async () => {
  const lines = Array.from({ length: 24 }, (_, n) => `line ${n}.`)
  const world = await makeWorld({ 'a.txt': lines.join('\n') })
  const engines = [await journalIn(world), await journalIn({ ...world, model: (await makeWorld()).model })]
  const edit = (line: string) => ({
    calls: [
      call('Read', { file_path: 'a.txt' }),
      call('Edit', { file_path: 'a.txt', old_string: line, new_string: `${line} edited` }),
    ],
  })
  await Promise.all(
    engines.map(({ turn }, side) => turn(...lines.filter((_, n) => n % 2 === side).map(edit))),
  )
  const reported = engines
    .flatMap(({ session }) => session.entries('result'))
    .filter(({ tool, status }) => tool === 'Edit' && status === 'ok')
  expect(reported.length).toBeGreaterThan(0)
  expect(text(path.join(world.root, 'a.txt')).match(/edited/g)).toHaveLength(reported.length)
})

test.each(Object.entries(SAVES))(
  'a save %s after an edit’s last check stays, and the model is told',
  async (_, save) => {
    const { turn, at, session, root } = await journalOn({ 'a.txt': 'one\n' })
    instant.set(at('a.txt'), () => save(at('a.txt'), 'one\nmine\n'))
    const { files } = await turn(
      { calls: [call('Read', { file_path: 'a.txt' })] },
      { calls: [call('Edit', { file_path: 'a.txt', old_string: 'one', new_string: 'two' })] },
    )
    expect([text(at('a.txt')), files, readdirSync(root)]).toEqual(['one\nmine\n', {}, ['a.txt']])
    expect(JSON.stringify(session.entries('result').at(-1))).toMatch(/"error".*saved by another program/)
  },
)

test('a setting is saved on top of what an editor saves meanwhile', async () => {
  const root = scratchFolder()
  writeFiles(root, { '.costrict/settings.json': '{}' })
  const storage = new Storage({ HOME: root, USERPROFILE: root })
  const place = savingPlace('user', root, storage)
  instant.set(place.file, () => writeFileSync(place.file, '{"model": "mine"}'))
  await editSettings(place, { root, storage }, (json) => json.set(['env', 'A'], 'x'))
  expect(JSON.parse(text(place.file))).toEqual({ model: 'mine', env: { A: 'x' } })
})

test('a file that has changed is neither deleted nor written in place', async () => {
  const folder = scratchFolder({ a: 'mine' })
  const [file, old] = [path.join(folder, 'a'), Buffer.from('read')]
  await expect(deleteFile(file, old)).rejects.toThrow(FileChanged)
  linkSync(file, path.join(folder, 'twin'))
  await expect(replaceFile(file, statSync(file), old, Buffer.from('new'))).rejects.toThrow(FileChanged)
  expect([text(file), readdirSync(folder)]).toEqual(['mine', ['a', 'twin']])
})
