import { readFileSync } from 'node:fs'
import { afterEach, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { samplePath } from '../../support/samples'

const SESSION = '3f2b8c1e-5d47-4a90-b6e2-0c9a7d41e853'

/** As in a browser, the items are the object's own keys. */
function createStorage(items: Record<string, string> = {}) {
  const storage = Object.create({
    getItem: (name: string) => storage[name] ?? null,
    setItem: (name: string, text: string) => void (storage[name] = text),
    removeItem: (name: string) => delete storage[name],
  })
  return Object.assign(storage, items)
}

/** Loads the module as a new page does. */
async function start(storage: unknown) {
  vi.resetModules()
  const page = Object.assign(new EventTarget(), { coppice: { invoke: vi.fn() } })
  vi.stubGlobal('localStorage', storage)
  vi.stubGlobal('window', page)
  return { page, ...(await import('../../../src/renderer/state/core/drafts')) }
}

afterEach(() => vi.unstubAllGlobals())

test('the drafts of version 1 are read, and none comes back once it is discarded', async () => {
  const storage = createStorage(JSON.parse(readFileSync(samplePath('drafts-v1.json'), 'utf8')))
  const { defineDrafts } = await start(storage)
  const read = (name: string, ...key: string[]) => defineDrafts(name, z.unknown()).get(key)
  expect(read('message', SESSION)).toBe('Half a message\n还没写完')
  expect(read('goal', SESSION)).toMatchObject({ isOn: true, commands: 'npm test' })
  expect(read('checks', '/home/me/shop')).toMatchObject([{ command: 'make che' }, { file: 'package.json' }])
  expect(read('comments', SESSION)).toMatchObject([{ draft: 'Use const, and' }])
  expect(read('edit', '/home/me/shop', 'cart.js')).toMatchObject({ text: 'new\n' })
  expect(read('memory', '/home/me/shop', 'MEMORY.md')).toBe('- Use yarn\n')
  expect(JSON.parse(storage.checks).state).toEqual({ declined: { '/home/me/blog': true } })

  defineDrafts('checks', z.unknown()).set('/home/me/shop', undefined)
  expect((await start(storage)).defineDrafts('checks', z.unknown()).get('/home/me/shop')).toBeUndefined()
})

test('a secret stays in memory, and the rest of its form outlasts the page', async () => {
  const storage = createStorage()
  const define = async () =>
    (await start(storage)).defineDrafts('login', z.object({ name: z.string(), key: z.string() }), {
      withoutSecrets: (form) => ({ ...form, key: '' }),
    })
  const logins = await define()
  logins.set('one', { name: 'me', key: 'hunter2' })
  expect(logins.get('one')).toEqual({ name: 'me', key: 'hunter2' })
  expect(JSON.stringify(storage)).not.toContain('hunter2')
  expect((await define()).get('one')).toEqual({ name: 'me', key: '' })
})

test('a deleted session takes its drafts along, also those of a form that has not loaded', async () => {
  const storage = createStorage({ [`typed:unloaded:${SESSION}\0a:b`]: '{"version":1,"value":"x"}' })
  const { defineDrafts, dropDrafts } = await start(storage)
  const notes = defineDrafts('note', z.string())
  notes.set([SESSION, 'call'], 'goes')
  notes.set(`${SESSION}2`, 'stays')
  dropDrafts(SESSION)
  expect(notes.get([SESSION, 'call'])).toBeUndefined()
  expect(Object.keys(storage)).toEqual([`typed:note:${SESSION}2`])
})

test('a damaged draft spares the others, and a full storage loses nothing while the page lives', async () => {
  const storage = createStorage({
    'typed:note:a': '{private',
    'typed:note:b': '{"version":1,"value":"whole"}',
    goals: '{',
  })
  const { defineDrafts, page } = await start(storage)
  const notes = defineDrafts('note', z.string())
  expect([notes.get('a'), notes.get('b')]).toEqual([undefined, 'whole'])
  expect(JSON.stringify(page.coppice.invoke.mock.calls)).not.toContain('private')
  Object.getPrototypeOf(storage).setItem = () => {
    throw new Error('quota')
  }
  notes.set('b', 'longer')
  expect(notes.get('b')).toBe('longer')
})

test('the last keys typed into a long draft are written when the page closes', async () => {
  const storage = createStorage()
  const { defineDrafts, page } = await start(storage)
  const notes = defineDrafts('note', z.string())
  for (const end of ['first', 'last']) notes.set('a', 'x'.repeat(200_000) + end)
  page.dispatchEvent(new Event('pagehide'))
  expect(storage['typed:note:a'].slice(-20)).toContain('last')
})
