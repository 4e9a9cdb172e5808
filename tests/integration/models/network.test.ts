import { once } from 'node:events'
import http from 'node:http'
import net from 'node:net'
import { expect, onTestFinished, test, vi } from 'vitest'
import { readIdleMs, usualIdleMs } from '../../../src/main/models/request/exchange'
import { createFetch } from '../../../src/main/system/network/fetch'
import { chooseProxy } from '../../../src/main/system/network/proxies'
import type { NetworkOptions } from '../../../src/main/system/network/transport'
import { startCoppice } from '../../support/command-line'
import { COMPANY_HOST, companyNetwork, listen } from '../../support/company-network'
import { environmentOf, makeWorld } from '../../support/engine'
import { connectedModel, failureFrom, strictServer } from '../../support/remote-model'

const secure = `https://${COMPANY_HOST}/v1`
const fetchWith = (environment: Record<string, string>, options: Partial<NetworkOptions> = {}) =>
  createFetch({ environment: async () => environment, bundles: [], ...options })

async function company(login?: string) {
  const server = await strictServer()
  return { server, ...(await companyNetwork(server.port, onTestFinished, login)) }
}

test.each([
  ['https://a.example', { HTTPS_PROXY: 'p:1', HTTP_PROXY: 'p:2' }, 'http://p:1/'],
  ['http://a.example', { HTTPS_PROXY: 'p:1', http_proxy: 'http://p:2' }, 'http://p:2/'],
  ['https://a.example', { ALL_PROXY: 'socks5://p:3' }, 'socks5://p:3'],
  ['https://a.example', {}, 'http://system:8/'],
  ['https://a.example', { NO_PROXY: 'b.test, .example' }, undefined],
  ['https://a.example', { no_proxy: '*', HTTPS_PROXY: 'p:1' }, undefined],
  ['https://a.example', { NO_PROXY: 'A.example:443' }, undefined],
  ['https://a.example', { NO_PROXY: 'a.example:80,ample,10.0.0.0/99' }, 'http://system:8/'],
  ['http://10.1.2.3', { NO_PROXY: '10.0.0.0/8' }, undefined],
  ['http://[fd00::1]', { NO_PROXY: 'fd00::1' }, undefined],
  ['http://localhost:1', { HTTP_PROXY: 'p:1' }, undefined],
  ['https://127.0.0.2', { HTTPS_PROXY: 'p:1' }, undefined],
  ['http://[::1]', { HTTP_PROXY: 'p:1' }, undefined],
])('%s with %j goes through %s', async (address, environment, proxy) => {
  const chosen = await chooseProxy(new URL(address), environment, async () => 'PROXY system:8; DIRECT')
  expect(chosen?.href).toBe(proxy)
})

test('a proxy that cannot be used is named by its variable, without its password', async () => {
  const choice = chooseProxy(new URL(secure), { https_proxy: 'ftp://me:secret@p' })
  await expect(choice).rejects.toThrow(/^https_proxy is not the address of a proxy(?!.*secret)/)
})

test('each kind of proxy is used, and each source of authorities is trusted', async () => {
  const { authority, proxy, secureProxy, socks, asked, tlsPort } = await company('me:p@ss')
  const withLogin = `http://me:p%40ss@${proxy}`
  const routes: [string, typeof fetch][] = [
    [secure, fetchWith({ HTTPS_PROXY: withLogin, NODE_EXTRA_CA_CERTS: authority })],
    [`http://${COMPANY_HOST}/v1`, fetchWith({ HTTP_PROXY: withLogin })],
    [secure, fetchWith({ SSL_CERT_FILE: authority }, { systemProxy: async () => `SOCKS5 ${socks}` })],
    [`https://127.0.0.1:${tlsPort}/v1`, fetchWith({ HTTPS_PROXY: withLogin }, { bundles: [authority] })],
    [secure, fetchWith({ ALL_PROXY: `https://me:p%40ss@${secureProxy}`, SSL_CERT_FILE: authority })],
    [
      `http://${COMPANY_HOST}/v1`,
      fetchWith({ ALL_PROXY: `https://me:p%40ss@${secureProxy}`, SSL_CERT_FILE: authority }),
    ],
  ]
  for (const [address, send] of routes) {
    expect(await (await send(`${address}/models`)).text()).toContain('test-model')
  }
  expect(asked).toEqual([
    `CONNECT ${COMPANY_HOST}:443`,
    `GET http://${COMPANY_HOST}/v1/models`,
    `SOCKS ${COMPANY_HOST}`,
    `CONNECT ${COMPANY_HOST}:443`,
    `GET http://${COMPANY_HOST}/v1/models`,
  ])
})

test('certificates are always checked, and a failure gives its cause and the next step', async () => {
  const { server, authority, proxy } = await company('me:right')
  vi.stubEnv('NODE_TLS_REJECT_UNAUTHORIZED', '0')
  onTestFinished(() => void vi.unstubAllEnvs())
  const detailOf = async (baseUrl: string, environment: Record<string, string>) => {
    const delays = { unreachable: [], transient: [], stalled: [], longestWait: 0 }
    const { ask } = await connectedModel({
      endpoint: { baseUrl, key: '' },
      fetch: fetchWith(environment),
      delays,
    })
    return (await failureFrom(ask())).detail
  }
  const HTTPS_PROXY = `me:right@${proxy}`
  expect(await detailOf(secure, { HTTPS_PROXY, SSL_CERT_FILE: `${authority}.gone` })).toMatch(
    /UNABLE_TO_VERIFY.*SSL_CERT_FILE names .*ENOENT.*NODE_EXTRA_CA_CERTS/,
  )
  expect(
    await detailOf('https://other.company.test/v1', { HTTPS_PROXY, SSL_CERT_FILE: authority }),
  ).toContain('ALTNAME')
  const refused = await detailOf(secure, { HTTPS_PROXY: `me:wrong@${proxy}` })
  expect(refused).toContain(`Through the proxy ${proxy}: It refused the connection with HTTP 407`)
  expect(refused).not.toContain('wrong')
  expect(server.requests).toEqual([])
})

test('a redirect to another origin is followed without the key', async () => {
  const server = await strictServer()
  const port = await listen(
    http.createServer((_, response) =>
      response.writeHead(308, { location: `${server.url}/chat/completions` }).end(),
    ),
    onTestFinished,
  )
  const endpoint = { baseUrl: `http://127.0.0.1:${port}/v1`, key: 'own-key-123456' }
  const { ask } = await connectedModel({ endpoint, fetch: fetchWith({}) })
  server.script({ text: 'Moved.' })
  expect((await ask()).text).toBe('Moved.')
  expect(server.requests[0]?.headers).not.toHaveProperty('authorization')
})

test('no key header follows a redirect to another origin, and a POST never becomes a GET', async () => {
  const seen: http.IncomingHttpHeaders[] = []
  const far = await listen(
    http.createServer(({ headers }, response) => void response.end(`${seen.push(headers)}`)),
    onTestFinished,
  )
  const near = await listen(
    http.createServer((_, response) =>
      response.writeHead(302, { location: `http://127.0.0.1:${far}` }).end(),
    ),
    onTestFinished,
  )
  const headers = { 'x-api-key': 'secret', 'api-key': 'secret', cookie: 'secret', 'x-title': 'kept' }
  const send = fetchWith({})
  expect(await (await send(`http://127.0.0.1:${near}`, { headers })).text()).toBe('1')
  expect(JSON.stringify(seen)).toMatch(/^(?!.*secret).*kept/)
  expect((await send(`http://127.0.0.1:${near}`, { method: 'POST', body: 'a' })).status).toBe(302)
})

test('what arrived before a connection broke can still be read', async () => {
  const server = http.createServer((_, response) => response.write('so far', () => response.destroy()))
  const closed = once(server, 'connection').then(([socket]) => once(socket, 'close'))
  const response = await fetchWith({})(`http://127.0.0.1:${await listen(server, onTestFinished)}`)
  await closed
  const reader = response.body!.getReader()
  expect(Buffer.from((await reader.read()).value!).toString()).toBe('so far')
  await expect(reader.read()).rejects.toThrow('closed')
})

test.each(['http', 'socks5h'])('Stop closes the connection to a silent %s proxy', async (scheme) => {
  const silent = net.createServer()
  const send = fetchWith({ HTTPS_PROXY: `${scheme}://127.0.0.1:${await listen(silent, onTestFinished)}` })
  const stop = new AbortController()
  const outcome = send(secure, { signal: stop.signal }).catch((error: Error) => error.name)
  const [socket] = await once(silent, 'connection')
  stop.abort()
  await once(socket.resume(), 'close')
  expect(await outcome).toBe('AbortError')
})

test('a local server gets the most time, and a limit of 0 is none', () => {
  expect(usualIdleMs('http://192.168.1.5:8080/v1', undefined)).toBe(1_800_000)
  expect(usualIdleMs(secure, undefined)).toBe(300_000)
  expect(readIdleMs({ COPPICE_IDLE_SECONDS: '0' })).toBeGreaterThan(86_400_000)
  expect(() => readIdleMs({ COPPICE_IDLE_SECONDS: 'soon' })).toThrow('whole number of seconds')
})

test('coppice -p works behind a company’s proxy and authority, and prints warnings', async () => {
  const world = await makeWorld()
  const { authority, proxy } = await companyNetwork(world.model.port, onTestFinished)
  const markup = { text: '<tool_call>{"name":"Read"}</tool_call>' }
  world.model.script(markup, markup)
  const env = {
    ...environmentOf(world),
    OPENAI_BASE_URL: secure,
    HTTPS_PROXY: proxy,
    SSL_CERT_FILE: authority,
  }
  expect(await startCoppice(['-p', 'Hello'], { cwd: world.root, env }).finished).toMatchObject({
    stdout: `${markup.text}\n`,
    stderr: expect.stringContaining('template or tool parser'),
  })
})
