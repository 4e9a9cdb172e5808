import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { PROTOCOL_NAMES } from '#contract/model-options'
import { KEY, makeWorld, until, type World } from '../../support/engine'
import { call, lastResult, type ModelServerOptions } from '../../support/model-server'
import { startHost, startLaptop } from '../../support/relay'
import { strictServer } from '../../support/remote-model'
import { bash, done } from '../../support/steps'
import { startWebServer } from '../../support/web-server'

const read = { calls: [call('Read', { file_path: 'a.txt' })] }

async function start(options?: ModelServerOptions, variables?: World['variables']) {
  const world = { ...(await makeWorld({ 'a.txt': 'alpha' })), variables }
  if (options) world.model = await strictServer({ key: KEY, ...options })
  const laptop = startLaptop(world)
  const host = await startHost(world)
  return {
    world,
    model: world.model,
    laptop,
    host,
    link: host.connect(laptop.local),
    session: await host.open(),
  }
}

function findInFiles(text: string, ...folders: string[]): string[] {
  return folders
    .flatMap((folder) => readdirSync(folder, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
    .filter((file) => readFileSync(file).includes(text))
}

/** A reply that stops after its first word until `finish` is called. */
function pausedReply() {
  let finish = (): void => undefined
  const finished = new Promise<void>((resolve) => (finish = resolve))
  async function* text() {
    yield 'First '
    await finished
    yield 'second.'
  }
  return { step: { text: text() }, finish }
}

test.each(PROTOCOL_NAMES)(
  'a tool step on %s is one call to the laptop, which adds the key',
  async (protocol) => {
    const { model, laptop, link, session, host } = await start(
      protocol === 'ollama' ? { ollama: {} } : undefined,
    )
    const provider = { baseUrl: model.url, model: 'test-model', key: KEY, options: { protocol } }
    await laptop.commands['provider.save']({ ...provider, provider: null, name: 'mine', makeDefault: true })
    await until(() => link.messages.some(({ name }) => name === 'relay.update'))
    const counts: number[] = []
    const counted = (step: object) => () => {
      counts.push(link.calls().length)
      return step
    }
    // The session is named in the background, beside the first turn.
    model.script(done, counted(read), counted(read), counted(done))
    await session.run()
    await until(() => model.namings.length > 0)

    expect(await session.run()).toMatchObject({ outcome: 'done' })
    expect(link.calls().slice(counts[0], counts[2])).toEqual(['relay.request', 'relay.request'])
    expect(model.requests.at(-1)?.path).toContain(
      { chat: 'completions', ollama: 'api/chat' }[protocol as string] ?? protocol,
    )
    expect(lastResult(model.requests.at(-1)!)).toContain('alpha')
    expect((await host.commands['model.list']({})).ok).toBe(true)
    expect(JSON.stringify(link.messages)).not.toContain(KEY)
  },
)

test.each(['relayed', 'lent'])('a %s key is in no file or command on the host', async (mode) => {
  const { world, model, link, session, host } = await start()
  if (mode === 'lent') await link.offered.lendKeys()
  const echo = { status: 400, body: { error: { message: `Bad request for ${KEY}` } } }
  model.script({ text: [`The key is ${KEY}.`], ...bash('env > env.txt') }, echo)

  expect(await session.run()).toMatchObject({ failure: { detail: expect.stringContaining('[key hidden]') } })
  expect(link.calls().includes('relay.request')).toBe(mode === 'relayed')
  await host.engine.close()
  expect(findInFiles('PATH=', world.root)).toHaveLength(1)
  expect(findInFiles('Bad request for', world.home)).not.toEqual([])
  expect(findInFiles(KEY, world.home, world.root)).toEqual([])
  expect(findInFiles('"providers"', world.home)).toEqual([])
})

test('the host follows the laptop’s providers and search, and keeps none of its own', async () => {
  const { model, laptop, host, session, link } = await start()
  expect(await host.commands['model.status']({})).toMatchObject({ model: 'test-model', key: 'environment' })
  await expect(host.commands['model.save']({ baseUrl: model.url, model: 'x' })).rejects.toThrow(
    'your own computer',
  )

  const results = [{ title: 'Coppicing', url: 'https://trees.example/', content: 'Cut and regrow' }]
  const web = await startWebServer({ '/search': { body: JSON.stringify({ results }) } })
  onTestFinished(web.close)
  await laptop.commands['webSearch.save']({ service: 'tavily', address: web.url, key: 'tvly-0123456789' })
  await laptop.commands['provider.setDefault']({ model: 'other-model' })
  await until(() => link.messages.some(({ text }) => text.includes('other-model')))
  model.script({ calls: [call('WebSearch', { query: 'coppice' })], undeclared: true }, done)
  await session.run()

  expect(model.requests[0]?.model).toBe('other-model')
  expect(session.results()[0]?.text).toContain('Cut and regrow')
  expect(web.requests[0]?.headers.authorization).toBe('Bearer tvly-0123456789')
  expect(JSON.stringify(link.messages)).not.toContain('tvly-0123456789')
})

test('a reply streams, outlasts a short cut, and is cancelled by Stop', async () => {
  const { model, link, session, host } = await start()
  const reply = pausedReply()
  model.script(reply.step, { text: 'Endless', hang: true })
  await session.send('Go')
  await until(() => session.streamed() === 'First ')
  link.cut()
  reply.finish()
  link.resume()
  expect(await session.idle()).toMatchObject({ outcome: 'done' })
  expect(session.streamed()).toBe('First second.')

  await session.send('Again')
  await until(() => session.streamed().includes('Endless'))
  await host.commands['session.stop'](session.at)
  expect(await session.idle()).toMatchObject({ outcome: 'stopped' })
  await until(() => link.calls().includes('relay.cancel'))
  expect(model.requests).toHaveLength(2)
})

test('a turn waits for the same or a new client, without using up retries or its fallback', async () => {
  const { world, model, laptop, host, session, ...first } = await start(undefined, {
    COPPICE_RETRY_SECONDS: '0',
  })
  await host.commands['project.open']({ path: world.root, options: { fallbackModel: 'spare' } })
  await host.commands['provider.list']({})
  let { link } = first
  link.cut()
  await session.send('Go')
  await until(() => session.state().retry?.failure.kind === 'away')
  expect(session.state().retry?.failure.detail).toContain(`127.0.0.1:${model.port}`)

  for (const attempt of [1, 2, 3, 4, 5]) {
    model.script({ text: `Reply ${attempt}`, hang: true })
    if (attempt === 1) link.resume()
    else link = host.connect(laptop.local)
    await until(() => session.streamed().includes(`Reply ${attempt}`))
    await link.quit()
    await until(() => session.state().retry?.failure.kind === 'away')
  }
  model.script(done)
  host.connect(laptop.local)
  expect(await session.idle()).toMatchObject({ outcome: 'done' })
  expect(new Set(model.requests.map((request) => request.model))).toEqual(new Set(['test-model']))
})

test('a lent key works while the laptop is away, until a later client takes it back', async () => {
  const { model, laptop, host, link, session } = await start()
  await link.offered.lendKeys()
  await link.quit()
  model.script(read, done)
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect(link.calls()).toEqual(['relay.start'])

  const later = host.connect(laptop.local)
  await later.offered.takeKeysBack()
  await later.quit()
  expect(host.engine.services.secrets.keys).not.toContain(KEY)
  await session.send('Again')
  await until(() => session.state().retry?.failure.kind === 'away')
  await host.commands['session.stop'](session.at)
  expect(await session.idle()).toMatchObject({ outcome: 'stopped' })
})

test('with a lent key, a provider that only the laptop can reach is still relayed', async () => {
  const { model, laptop, host, link, session } = await start()
  await link.offered.lendKeys()
  model.script({ status: 403, body: { error: { message: 'Not available in your region' } } }, done)
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect(link.calls()).toContain('relay.request')

  // On another machine, `localhost` is not the laptop's, so the host must not even try.
  await link.quit()
  const setup = await laptop.commands['relay.describe']({ withKeys: true })
  const elsewhere = host.engine.connect({
    ...link.offered.services,
    'relay.start': () => ({ ...setup, lent: { targets: setup.lent!.targets, loopback: 'another machine' } }),
  })
  await elsewhere.invoke('provider.list', {})
  await elsewhere.close()
  await session.send('Again')
  await until(() => session.state().retry?.failure.kind === 'away')
  expect(model.requests).toHaveLength(2)
})
