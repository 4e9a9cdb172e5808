import { randomUUID } from 'node:crypto'
import { expect, onTestFinished, test } from 'vitest'
import { listOffered } from '#contract/client-services'
import type { EngineClient } from '#contract/engine-client'
import { ENVIRONMENT_PROVIDER } from '#contract/model-refs'
import type { RelayPart, RelayRequest } from '#contract/relay'
import { buildRequest } from '../../../src/main/models/relay/routes'
import { createHostServices } from '../../../src/main/remote/host-services'
import { KEY, makeWorld, until } from '../../support/engine'
import { startLaptop } from '../../support/relay'
import { type Page, startWebServer } from '../../support/web-server'

async function serve(pages: Record<string, Page>) {
  const web = await startWebServer(pages)
  onTestFinished(web.close)
  return web
}

/** The laptop's services, called as a host may call them. */
async function start(pages?: Record<string, Page>) {
  const world = await makeWorld()
  const web = await serve(pages ?? {})
  const baseUrl = pages ? `${web.url}/v1` : world.model.url
  const offered = createHostServices(startLaptop({ ...world, variables: { OPENAI_BASE_URL: baseUrl } }).local)
  onTestFinished(() => offered.close())
  const received: { id: string; part: RelayPart }[] = []
  const invoke = async (name: string, input: never) => name === 'relay.receive' && received.push(input)
  offered.attach({ invoke } as unknown as EngineClient)

  async function send(method: string, url: string, more: Partial<RelayRequest> = {}) {
    const id = randomUUID()
    const request = { id, target: `${ENVIRONMENT_PROVIDER} ${baseUrl}`, method, url, headers: {}, ...more }
    await offered.services['relay.request'](request)
    const parts = () => received.filter((one) => one.id === id).map(({ part }) => part)
    await until(() => parts().some(({ type }) => type === 'end' || type === 'failure'))
    return parts()
  }
  return { offered, web, send, baseUrl, model: world.model }
}

test('a host is offered the relay alone, and only for the routes that Coppice uses', async () => {
  const { offered, web, send } = await start({})
  const other = await serve({})
  expect(listOffered(offered.services)).toEqual(['relay'])

  for (const [method, url] of [
    ['GET', `${web.url}/v1/files`],
    ['POST', `${web.url}/v1/organization/admin_api_keys`],
    ['POST', `${web.url}/api/pull`],
    ['DELETE', `${web.url}/api/delete`],
    ['DELETE', `${web.url}/v1/models`],
    ['GET', `${web.url}/v1/chat/completions`],
    ['GET', `${web.url}/v1/models/../files`],
    ['GET', `${web.url}/v1/models%2f..%2ffiles`],
    ['GET', `${web.url}/v1/models;/files`],
    ['GET', `${other.url}/v1/models`],
    ['GET', '/v1/models'],
  ] as const)
    expect(await send(method, url), url).toMatchObject([{ type: 'failure', kind: 'rejected' }])
  const target = `${ENVIRONMENT_PROVIDER} ${other.url}/v1`
  expect(await send('GET', `${other.url}/v1/models`, { target })).toMatchObject([{ kind: 'no-provider' }])
  expect([...web.requests, ...other.requests]).toEqual([])
})

test('a host cannot have a provider fetch an address, but sends images and any arguments', async () => {
  const { web, send, baseUrl } = await start({ '/v1/responses': { body: '{}' } })
  const url = `${web.url}/private`
  const post = (body: object) => send('POST', `${baseUrl}/responses`, { body: JSON.stringify(body) })
  const withPart = (part: object) => ({ messages: [{ role: 'user', content: [part] }] })
  for (const body of [
    withPart({ type: 'image_url', image_url: { url } }),
    withPart({ type: 'input_image', image_url: url }),
    withPart({ type: 'image_url', image_url: { url: 'file:///notes.png' } }),
    withPart({ type: 'tool_result', content: [{ type: 'image', source: { type: 'url', url } }] }),
    { tools: [{ type: 'mcp', server_url: url }] },
    { type: 'tool_use', input: [{ image_url: url }] },
  ])
    expect(await post(body)).toMatchObject([{ type: 'failure', kind: 'rejected' }])
  expect(web.requests).toEqual([])

  for (const part of [
    { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AAAA' } },
    { type: 'tool_use', input: { image_url: url } },
    { type: 'text', text: url },
  ])
    expect((await post(withPart(part)))[0]).toMatchObject({ type: 'head', status: 200 })
})

test('the laptop chooses the headers and the query, and follows no redirect', async () => {
  const other = await serve({})
  const { web, send, baseUrl } = await start({
    '/v1/models': { body: '[]', headers: { 'set-cookie': 'session=1', 'content-type': `text/${KEY}` } },
    '/v1/responses': { status: 307, headers: { location: `${other.url}/v1/responses` } },
  })
  const headers = { host: 'other.example', authorization: 'Bearer x', 'x-http-method-override': 'DELETE' }
  const [head] = await send('GET', `${baseUrl}/models?_method=DELETE`, { headers })

  expect(head).toEqual({ type: 'head', status: 200, headers: { 'content-type': 'text/[key hidden]' } })
  expect(web.requests[0]?.url).toBe('/v1/models')
  expect(web.requests[0]?.headers).toMatchObject({
    host: new URL(web.url).host,
    authorization: `Bearer ${KEY}`,
  })
  expect(web.requests[0]?.headers).not.toHaveProperty('x-http-method-override')
  expect(await send('POST', `${baseUrl}/responses`, { body: '{}' })).toMatchObject([{ kind: 'rejected' }])
  expect(other.requests).toEqual([])
})

test('the key is hidden where it is split between chunks, or echoed in part', async () => {
  const { model, send, baseUrl } = await start()
  const body = JSON.stringify({
    model: 'test-model',
    messages: [{ role: 'user', content: 'Hi' }],
    stream: true,
  })
  const ask = async () =>
    (await send('POST', `${baseUrl}/chat/completions`, { body }))
      .map((part) => (part.type === 'text' ? part.text : ''))
      .join('')
  model.script(
    { chunks: [...Buffer.from(`密钥 ${KEY} sk-eng`)].map((byte) => Uint8Array.of(byte)) },
    { status: 401, body: `Wrong key ${KEY.slice(0, 8)}****${KEY.slice(-4)}` },
  )
  expect(await ask()).toBe('密钥 [key hidden] sk-eng')
  expect(await ask()).toBe('Wrong key [key hidden]')
})

test.each([
  [
    'https://me.openai.azure.com/openai/v1',
    'GET',
    '/openai/deployments?api-version=2023-03-15-preview',
    'api-key',
  ],
  [
    'https://me.openai.azure.com/openai/deployments/d?api-version=1',
    'POST',
    '/openai/deployments/d/chat/completions?api-version=1',
    'api-key',
  ],
  ['https://api.deepseek.com/anthropic', 'POST', '/anthropic/v1/messages', 'authorization'],
  ['https://api.deepseek.com/anthropic', 'GET', '/v1/models?limit=1000', 'authorization'],
  ['https://api.z.ai/api/paas/v4', 'POST', '/api/paas/v4/web_search', 'authorization'],
])('the provider at %s may be sent %s %s', (baseUrl, method, route, keyHeader) => {
  const wanted = { id: '', target: '', method, url: new URL(route, baseUrl).href, headers: {} }
  const { url, init } = buildRequest({ name: '', baseUrl, key: KEY }, wanted)
  expect(url).toBe(wanted.url)
  expect([...new Headers(init.headers).keys()]).toEqual([keyHeader])
})
