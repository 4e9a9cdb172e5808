import { copyFile, readFile, writeFile } from 'node:fs/promises'
import path from 'node:path'
import fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import {
  formatModelRef,
  NO_MODEL_CHOICE,
  parseModelRef,
  PROVIDER_NAME,
  suggestProviderName,
} from '#contract/model-refs'
import { ModelProfiles } from '../../../src/main/models/profiles/profiles'
import { Secrets } from '../../../src/main/system/secrets/secrets'
import { BlobStore } from '../../../src/main/system/storage/blobs'
import { scratchFolder } from '../../support/folder'
import { failureFrom, strictServer, user } from '../../support/remote-model'
import { samplePath } from '../../support/samples'

const [KEY, OTHER_KEY] = ['sk-test-0123456789', 'sk-other-9876543210']

/** `start` stands for a run of the app: runs share the file and the keychain. */
function installation(saved: Record<string, string> = {}) {
  const folder = scratchFolder()
  const file = path.join(folder, 'models.json')
  const keys = new Map(Object.entries(saved))
  const keychain = {
    get: async (account: string) => keys.get(account) ?? null,
    set: async (account: string, key: string) => Boolean(keys.set(account, key)),
    delete: async (account: string) => void keys.delete(account),
  }
  function start(environment: NodeJS.ProcessEnv = {}, send?: typeof fetch) {
    const parts = {
      secrets: new Secrets(),
      blobs: new BlobStore(folder),
      onSetAside: (aside: string) => expect.fail(aside),
    }
    const models = new ModelProfiles({ ...parts, file, keychain, environment, fetch: send })
    onTestFinished(() => models.close())
    return models
  }
  return { file, keys, start }
}

async function ask(models: ModelProfiles, name: string | null) {
  const request = { system: 'Be brief.', messages: [user('Hi')], tools: [] }
  return (await models.open(name)).reply(request, { delta() {}, retrying() {} }, new AbortController().signal)
}

test('a name gives back its provider and model, and ids with colons name no provider', () => {
  fc.assert(
    fc.property(fc.string(), fc.string(), (address, id) => {
      const provider = suggestProviderName(address, [])
      expect(provider).toMatch(PROVIDER_NAME)
      expect(parseModelRef(formatModelRef(provider, id))).toEqual({ provider, model: id.trim() })
    }),
    { seed: 1 },
  )
  for (const model of ['ft:gpt-5:team::abc', 'arn:aws:bedrock:us-east-1::model/x', 'qwen3:8b', 'a/b@c'])
    expect(parseModelRef(model)).toEqual({ provider: null, model })
})

test('released profiles migrate with their keys, which stay where they are', async () => {
  const { start, file, keys } = installation({ 'https://models.example': KEY })
  await copyFile(samplePath('models-v1.json'), file)
  const migrated = await start().providers.setFavourite('models::large', true)
  expect(migrated).toMatchObject({
    defaultProvider: 'ollama',
    providers: [{ name: 'models', favourites: ['large'] }, { name: 'ollama' }],
  })
  expect(JSON.parse(await readFile(file, 'utf8')).version).toBe(2)
  expect(await start().endpoint('models::')).toEqual({ baseUrl: 'https://models.example/v1', key: KEY })
  expect(keys.size).toBe(1)
  // An old session names no provider, but its replies name their host.
  expect(await start().name({ ...NO_MODEL_CHOICE, host: 'models.example' })).toBe('models::large')
  expect(await start().name({ ...NO_MODEL_CHOICE, host: 'gone.example' })).toBe('qwen3-coder')
})

test('a version 2 file opens, with two keys at one origin', async () => {
  const { start, file } = installation({
    'https://models.example': KEY,
    'https://models.example 0b0f6f0e-5d0c-4c59-9a56-3f4d7f1c2a10': OTHER_KEY,
  })
  await copyFile(samplePath('models-v2.json'), file)
  const models = start()
  expect((await models.endpoint('Models::large')).key).toBe(KEY)
  expect((await models.endpoint(await models.findFor('small', null))).key).toBe(OTHER_KEY)
})

test('a released profile for Anthropic moves to Messages', async () => {
  const { start, file } = installation()
  const profiles = [{ id: 'a', baseUrl: 'https://api.anthropic.com/v1', model: 'm', keySource: 'none' }]
  await writeFile(file, JSON.stringify({ version: 1, active: 'a', profiles }))
  const send = vi.fn<typeof fetch>(async () => new Response('', { status: 401 }))
  await failureFrom(ask(start({}, send), null))
  expect(new Request(send.mock.calls.at(-1)![0]).url).toBe('https://api.anthropic.com/v1/messages')
})

test('providers at one origin keep their own keys through changes, and a key never follows an address', async () => {
  const { start, keys } = installation()
  const { providers } = start()
  const at = { baseUrl: 'https://api.deepseek.com', model: 'm' }
  await providers.save({ ...at, provider: null, key: KEY })
  await providers.save({ ...at, provider: null, key: OTHER_KEY })
  await providers.save({ ...at, provider: null, name: 'keyless' })
  await providers.save({ ...at, provider: 'deepseek-2', name: '备用' })
  const keyOf = async (name: string) => (await start().endpoint(`${name}::`)).key
  expect(await Promise.all(['deepseek', '备用', 'deepseek-2', 'keyless'].map(keyOf))).toEqual([
    KEY,
    OTHER_KEY,
    OTHER_KEY,
    '',
  ])
  for (const name of ['DeepSeek', 'deepseek-2', 'env', 'a b', 'a::b'])
    await expect(providers.save({ ...at, provider: null, name })).rejects.toMatchObject({
      code: 'bad-provider-name',
    })

  expect((await providers.remove('deepseek')).defaultProvider).toBe('备用')
  expect([...keys.values()]).toEqual([OTHER_KEY])
  await providers.save({ provider: '备用', baseUrl: 'https://elsewhere.example/v1', model: 'm' })
  expect([await keyOf('备用'), keys.size]).toEqual(['', 0])
  await expect(providers.remove('deepseek')).rejects.toMatchObject({ code: 'provider-missing' })
})

test.each([
  ['an import without a model', {}],
  ['a variable that cannot be used', { OPENAI_BASE_URL: 'not an address', OPENAI_MODEL: 'm' }],
])('a new provider takes the place of a default that is not ready: %s', async (_, variables) => {
  const models = installation().start(variables)
  await models.providers.save({ provider: null, baseUrl: 'https://relay.example', model: '' })
  await models.providers.save({ provider: null, baseUrl: 'https://models.example/v1', model: 'large' })
  await models.providers.save({ provider: null, baseUrl: 'https://later.example/v1', model: 'other' })
  expect(await models.status()).toMatchObject({ ready: true, model: 'large' })
})

test('env:: without its variables is an error, and a fallback at the default provider names it', async () => {
  const models = installation().start()
  await models.providers.save({ provider: null, baseUrl: 'https://usual.example/v1', model: 'm' })
  await models.providers.save({ provider: null, baseUrl: 'https://other.example/v1', model: 'm' })
  expect((await failureFrom(models.open('env::m'))).kind).toBe('no-provider')
  expect(await models.name({ provider: 'env', model: '', host: 'other.example' })).toBe('other::m')
  const removed = { provider: 'other', providerId: 'earlier', model: '', host: 'gone.example' }
  expect((await failureFrom(models.requireName(removed))).kind).toBe('no-provider')
  expect(await models.findFallbacks('other::', 'usual::')).toEqual(['usual::m'])
})

test('a silent or failing provider holds up no other list, and lists are cached', async () => {
  let isUp = true
  let endSilence!: (response: Response) => void
  const silence = new Promise<Response>((resolve) => (endSilence = resolve))
  const send = vi.fn<typeof fetch>(async (url) => {
    if (new Request(url).url.includes('silent')) return silence
    return isUp ? Response.json({ data: [{ id: 'listed' }] }) : new Response('', { status: 500 })
  })
  const models = installation().start({}, send)
  for (const name of ['silent', 'quick'])
    await models.providers.save({
      baseUrl: `https://${name}.example/v1`,
      model: 'm',
      options: { models: ['typed'] },
    })
  const slow = models.offer('silent')
  const all = ['listed', 'm', 'typed']
  expect(await models.offer('quick')).toEqual({ models: all })
  isUp = false
  expect(await models.offer('quick')).toEqual({ models: all })
  expect(await models.offer('quick', true)).toMatchObject({ models: all, failure: { kind: 'server' } })
  endSilence(new Response('', { status: 404 }))
  expect(await slow).toMatchObject({ models: ['m', 'typed'], failure: { kind: 'not-found' } })
})

test('Azure offers its deployments, and never its catalogue', async () => {
  let deployments = Response.json({ data: [{ id: 'my-gpt', model: 'gpt-5' }] })
  const send: typeof fetch = async (url) =>
    new Request(url).url.includes('/deployments?') ? deployments : Response.json({ data: [{ id: 'gpt-5' }] })
  const models = installation().start({}, send)
  const endpoint = { baseUrl: 'https://team.openai.azure.com', key: KEY }
  expect(await models.list(endpoint)).toEqual({ ok: true, models: ['my-gpt'] })
  deployments = Response.json({ error: {} }, { status: 404 })
  expect(await models.list(endpoint)).toEqual({ ok: true, models: [] })
})

test("a model that is newer than the catalogue gets its family's window, and [1m] asks for a million", async () => {
  const models = installation().start({}, async () => new Response('', { status: 404 }))
  await models.save({ baseUrl: 'https://gateway.example/v1', model: 'm' })
  const names = ['glm-9', 'moonshot/Kimi-K9', 'glm-9[1m]', 'our-own']
  const opened = await Promise.all(names.map((name) => models.open(name)))
  expect(opened.map(({ limits }) => limits.contextWindow)).toEqual([200_000, 262_144, 1_000_000, null])
  expect(opened[2]?.id).toBe('glm-9')
})

test.each([
  ['ANTHROPIC_API_KEY', { 'x-api-key': KEY }],
  ['ANTHROPIC_AUTH_TOKEN', { authorization: `Bearer ${KEY}` }],
])(
  '%s makes a Messages profile, where an alias finds the newest model of its family',
  async (name, headers) => {
    const server = await strictServer({
      key: KEY,
      models: ['claude-opus-4-20250514', 'claude-opus-4-5-20251101'],
    })
    const variables = { ANTHROPIC_BASE_URL: new URL(server.url).origin, [name]: KEY, ANTHROPIC_MODEL: 'opus' }
    server.script({ text: 'Hi' })
    await ask(installation().start({ ...variables, OPENAI_API_KEY: OTHER_KEY }), null)
    expect(server.requests).toMatchObject([
      { path: '/v1/messages', headers, model: 'claude-opus-4-5-20251101' },
    ])
  },
)

test('the ANTHROPIC_ variables give way to a full OPENAI_ profile, and a key alone changes nothing', async () => {
  const { start } = installation()
  const anthropic = { ANTHROPIC_API_KEY: OTHER_KEY, ANTHROPIC_MODEL: 'claude' }
  expect((await start({ ...anthropic, OPENAI_API_KEY: KEY, OPENAI_MODEL: 'gpt' }).status()).model).toBe('gpt')
  await start().save({ baseUrl: 'https://api.anthropic.com/v1', key: KEY, model: 'saved' })
  expect((await start({ ANTHROPIC_API_KEY: OTHER_KEY }).endpoint()).key).toBe(KEY)

  const both = start(anthropic)
  expect([(await both.endpoint()).key, (await both.endpoint('anthropic::')).key]).toEqual([OTHER_KEY, KEY])
  const { providers, defaultProvider } = await both.providers.setDefault('anthropic::other')
  expect([providers.map(({ name }) => name), defaultProvider]).toEqual([['env', 'anthropic'], 'anthropic'])
})
