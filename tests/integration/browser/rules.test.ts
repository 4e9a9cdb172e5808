import { readFileSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { type ClientServices, listMethods } from '#contract/client-services'
import type { RunOptions } from '#contract/launch'
import { BLANK_STATE, type PageState, type SentRequest } from '#contract/preview'
import { commandsFor } from '../../support/commands'
import { makeWorld, startEngine } from '../../support/engine'
import { call } from '../../support/model-server'
import { done, settingsFile } from '../../support/steps'

const SITE = 'http://127.0.0.1:3000'
const browse = (action: string, more = {}) => ({ calls: [call('Browser', { action, ...more })] })
const dialog = (kind: 'alert' | 'confirm') => ({ id: 1, kind, url: SITE, message: 'Sure?', defaultText: '' })

/** A session with a client that shows `SITE`. The client is only a record of its state: no page runs here. */
async function start(files: Record<string, string> = {}, options: RunOptions = {}) {
  const permissions = { allow: ['WebFetch(domain:127.0.0.1)'], deny: ['Read(./denied.txt)'] }
  const world = await makeWorld({ ...settingsFile({ permissions }), ...files })
  const started = await startEngine(world, options)
  const state: PageState = { ...BLANK_STATE, url: `${SITE}/`, tab: 1 }
  const asked: Record<string, unknown[]> = {}
  const requests: SentRequest[] = []
  const replies: Record<string, () => unknown> = {
    'browser.open': () => ({ state: structuredClone(state), loadedAt: Date.now() }),
    'browser.answer': () => (state.dialog = null),
    'browser.requests': () => requests,
    'browser.readRequest': () => ({ sent: 'user=ada&password=hunter2', body: 'Welcome', isBase64: false }),
    'browser.readDownload': () => Buffer.from('Theirs').toString('base64'),
  }
  const services = listMethods('browser').map((name) => [
    name,
    (input: unknown) => ((asked[name] ??= []).push(input), replies[name]?.() ?? null),
  ])
  const client = commandsFor(started.engine.connect(Object.fromEntries(services) as ClientServices))
  const session = await started.open()
  async function run(...steps: ReturnType<typeof browse>[]) {
    world.model.script(...steps, done)
    await session.run()
    return session.results().slice(-steps.length)
  }
  const check = (url: string, from?: string) =>
    client['browser.checkRequest']({ ...session.at, url, from, kind: 'part', asked: null })
  return { ...world, session, client, state, asked, requests, run, check }
}

test('an upload is a read: a rule denies it, also through a link, and a secret file asks', async () => {
  const { root, session, state, asked, run } = await start({
    'denied.txt': 'No',
    '.env': 'A=1',
    'a.txt': 'A',
  })
  symlinkSync('denied.txt', path.join(root, 'link.txt'))
  state.chooser = { multiple: true }
  const upload = (...files: string[]) => browse('upload', { files })
  const running = run(
    upload('a.txt', 'denied.txt'),
    upload('link.txt'),
    upload('a.text'),
    upload('.costrict'),
    upload('a.txt', '.env'),
    upload('a.txt'),
  )
  expect(JSON.stringify(await session.decide('deny'))).toMatch(/\.env.*127\.0\.0\.1:3000/)

  expect(await running).toMatchObject([
    { status: 'denied' },
    { status: 'denied' },
    { status: 'error', text: expect.stringContaining('Did you mean a.txt?') },
    { status: 'error', text: expect.stringContaining('is a folder') },
    { status: 'denied' },
    { status: 'ok', details: { did: 'upload', name: 'a.txt' } },
  ])
  expect(asked['browser.upload']).toMatchObject([{ files: [{ name: 'a.txt', data: btoa('A') }] }])
})

test('plan mode may close a dialog, but not agree to one or change the page', async () => {
  const { state, asked, run } = await start({ 'a.txt': 'A' }, { permissionMode: 'plan' })
  state.dialog = dialog('confirm')
  const results = await run(
    browse('upload', { target: 'input', files: ['a.txt'] }),
    browse('drag', { target: 'a', x: 5 }),
    browse('close_tab'),
    browse('dialog', { accept: true }),
    browse('dialog', { accept: false }),
  )
  expect(results.map(({ status }) => status)).toEqual(['denied', 'denied', 'denied', 'denied', 'ok'])
  state.dialog = dialog('alert')
  expect(await run(browse('dialog', { accept: true }))).toMatchObject([{ status: 'ok' }])
  expect(asked['browser.answer']).toMatchObject([{ accept: false }, { accept: true }])
})

test('a look leaves the page to the user, and after the agent has driven, a click reaches their backend again', async () => {
  const { session, client, run, check } = await start()
  const reached = () =>
    Promise.all(['http://localhost:4000/api', 'https://other.example/'].map((url) => check(url)))
  await run(browse('console'), browse('resize', { width: 400 }))
  expect(await reached()).toEqual(['allowed', 'allowed'])
  await run(browse('navigate', { url: 'reload' }))
  expect(await reached()).toEqual(['refused', 'refused'])
  await client['browser.touch'](session.at)
  await run(browse('console'))
  expect(await reached()).toEqual(['allowed', 'refused'])
})

test('a site on another machine calls this one only once the user has allowed that', async () => {
  const { session, client, run, check } = await start()
  const reached = () =>
    Promise.all(
      ['http://localhost:4000/', 'ws://[::1]:4000/'].map((url) => check(url, 'https://news.example/')),
    )
  await run(browse('console'))
  expect(await reached()).toEqual(['refused', 'refused'])
  await run(browse('navigate', { url: 'reload' }))
  await client['browser.touch'](session.at)
  expect(await reached()).toEqual(['refused', 'refused'])
  await client['browser.allow']({ ...session.at, origin: 'http://localhost:4000' })
  expect(await reached()).toEqual(['allowed', 'refused'])
})

test('requests to a site that only the user has visited stay private, and so do passwords', async () => {
  const { session, requests, asked, run } = await start()
  const request = { method: 'POST', type: 'Fetch', status: 200, mimeType: 'text/plain', failure: null }
  requests.push(
    { ...request, id: 1, url: 'https://bank.example/account/77' },
    { ...request, id: 2, url: `${SITE}/sign-in` },
    { ...request, id: 3, url: `${SITE}/app.js`, type: 'Script' },
  )
  const running = run(
    ...[{}, { text: 'account' }, { text: '.js' }, { id: 1 }, { id: 2 }].map((more) =>
      browse('network', more),
    ),
  )
  await session.decide('deny')

  const [list, searched, script, denied, read] = await running
  expect(list!.text).toMatch(
    /^1\. POST https:\/\/bank\.example\/…: 200 text\/plain\n2\. POST \S+sign-in: .*\nGive/,
  )
  expect(searched!.text).toBe('There are no such requests.')
  expect(script!.text).toContain('3. POST')
  expect(denied!.status).toBe('denied')
  expect(read!.text).toContain('Sent:\nuser=ada&password=(hidden)\nReceived:\nWelcome')
  expect(asked['browser.readRequest']).toMatchObject([{ id: 2 }])
})

test('a blob from a site that is not approved needs that site’s approval', async () => {
  const { session, state, run } = await start()
  state.url = 'blob:https://bank.example/1'
  const running = run(browse('console'))
  expect(await session.decide('deny')).toMatchObject({ rules: ['WebFetch(domain:bank.example)'] })
  expect(await running).toMatchObject([{ status: 'denied' }])
})

test('the agent’s downloads become new scratch files, and the user’s are left alone', async () => {
  const { root, session, client, state, run } = await start({ 'report.csv': 'Mine' })
  const download = (name: string) => {
    state.downloads.push({ id: state.downloads.length + 1, name, url: SITE, status: 'done', bytes: 6 })
  }
  await run(browse('navigate', { url: 'reload' }))
  for (const name of ['report.csv', 'report.csv', '../$(a b).txt']) download(name)
  const [told, read] = await run(browse('console'), {
    calls: [call('Read', { file_path: '$TMPDIR/download-2-report.csv' })],
  })
  expect(told!.text.match(/\$TMPDIR\S+/g)).toEqual(
    ['1-report.csv', '2-report.csv', '1-.._a_b_.txt'].map((name) => `$TMPDIR/download-${name}`),
  )
  expect(read!.text).toContain('Theirs')
  expect(readFileSync(path.join(root, 'report.csv'), 'utf8')).toBe('Mine')

  await client['browser.touch'](session.at)
  download('statement.pdf')
  expect((await run(browse('console')))[0]!.text).not.toContain('download')
})
