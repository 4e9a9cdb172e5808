import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import http from 'node:http'
import type { AddressInfo, Server } from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import type { Job } from '../../../src/main/workspace/jobs/job'
import { mayLeadTo } from '../../../src/main/system/network/addresses'
import { HostGate } from '../../../src/main/sandbox/network/host-gate'
import { filteringProxy } from '../../../src/main/sandbox/network/proxy'
import { usersProxy } from '../../../src/main/sandbox/network/proxy'
import { scratchFolder } from '../../support/folder'
import { hasBubblewrap, programsOnly, sandboxed, skipReason } from '../../support/sandbox'
import { until } from '../../support/shell-tools'

const SERVER = `require('http').createServer((request, response) => request.pipe(response))
  .listen(Number(process.argv[3] ?? 0), process.argv[2], function () { console.log('port ' + this.address().port) })`
const FILES = { 'server.cjs': SERVER }

const only = (...hosts: string[]) => ({ network: { allows: (host: string) => hosts.includes(host) } })
const portOf = async (job: Job) => until(() => /port (\d+)/.exec(job.output.latest)?.[1])
const hasIpv6 = Object.values(os.networkInterfaces()).some((all) => all?.some((one) => one.address === '::1'))

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  return (server.address() as AddressInfo).port
}

const site = () => listen(http.createServer((request, response) => response.end(`page ${request.url}`)))

const echo = (url: string, body = 'echo') =>
  fetch(url, { method: 'POST', body }).then(
    (response) => response.text(),
    () => null,
  )

describe.skipIf(!hasBubblewrap)(`the network in the sandbox${skipReason}`, () => {
  test("it is the machine's or none", async () => {
    const { output, run } = sandboxed()
    const command = `curl -sS http://127.0.0.1:${await site()}/a`
    expect(await output(command, { network: 'network' })).toBe('page /a')
    expect((await run(command)).explanation).toContain('no network')
  })

  test('only allowed hosts are reached, plainly or through a tunnel', async () => {
    const { output, run } = sandboxed()
    const url = `http://localhost:${await site()}/a?b`
    expect(await output(`curl -sS ${url}; curl -sSp ${url}`, only('localhost'))).toBe('page /a?bpage /a?b')
    for (const options of ['-f', '-p']) {
      const { output: text, explanation } = await run(`curl -sS ${options} --noproxy '' ${url}`, only())
      expect(text).toContain('403')
      expect(explanation).toContain('refused connections to localhost')
    }
    expect((await run(`curl -sS --noproxy '*' ${url}`, only('localhost'))).explanation).toContain(
      'of its own',
    )
  })

  test('without socat there is none, and the model is told why', async () => {
    const { run } = sandboxed({ inherited: { PATH: programsOnly('bash', 'bwrap', 'curl') } })
    const { explanation } = await run(`curl -sS http://localhost:${await site()}`, only('localhost'))
    expect(explanation).toContain('install socat')
  })

  test.for([
    ['127.0.0.1', { network: 'network' as const }],
    ['127.0.0.1', only()],
    ...(hasIpv6 ? [['::1', only()] as const] : []),
  ] as const)('a server on %s with %j is reached from outside until it is stopped', async ([host, more]) => {
    const { start, output } = sandboxed({ files: FILES })
    const { job } = await start(`node server.cjs ${host} &`, more)
    const port = await portOf(job)
    const url = `http://${host === '::1' ? '[::1]' : host}:${port}`
    await until(() => echo(url))
    const bodies = Array.from({ length: 6 }, (_, index) => String(index).repeat(200_000))
    expect(await Promise.all(bodies.map((body) => echo(url, body)))).toEqual(bodies)
    expect(await output(`curl -sS -d later http://localhost:${port}`, more)).toBe('later')
    await job.stop()
    expect(await echo(url)).toBeNull()
  })

  test('a port that is taken is reported and left to its owner', async () => {
    const port = await site()
    const { start } = sandboxed({ files: FILES })
    const { job } = await start(`node server.cjs 127.0.0.1 ${port}`, only())
    expect(await until(() => job.explainBlock('', false))).toContain(`Port ${port} is in use`)
    expect(await echo(`http://127.0.0.1:${port}`)).toBe('page /')
  })

  test('npm installs from an allowed registry on a fresh home, and leaves only its own files', async () => {
    const source = scratchFolder({ 'package/package.json': '{"name":"small","version":"1.0.0"}' })
    const tarball = execFileSync('tar', ['cz', 'package'], { cwd: source })
    const port = await listen(
      http.createServer(({ url, headers }, response) => {
        const version = { name: 'small', version: '1.0.0', dist: { tarball: `http://${headers.host}/a.tgz` } }
        response.end(
          url === '/a.tgz' ? tarball : JSON.stringify({ name: 'small', versions: { '1.0.0': version } }),
        )
      }),
    )
    const { output, root, home } = sandboxed({ files: { 'package.json': '{}' } })
    const options = `--registry http://127.0.0.1:${port} --no-audit --no-update-notifier`
    await output(`npm install small ${options}`, only('127.0.0.1'))
    expect(readFileSync(path.join(root, 'node_modules/small/package.json'), 'utf8')).toContain('1.0.0')
    expect(readdirSync(root).sort()).toEqual(['node_modules', 'package-lock.json', 'package.json'])
    expect(readdirSync(home).sort()).toEqual(['.costrict', '.gitconfig'])
  })
})

describe("the sandbox's proxy", () => {
  /** Names resolve as the test says, so nothing is looked up or reached. */
  async function ask(
    method: string,
    target: string,
    environment: Record<string, string>,
    addresses: string[],
  ) {
    const gate = new HostGate({ allows: (host) => host === 'allowed.test' })
    const proxy = filteringProxy({
      gate,
      environment,
      resolve: async () => addresses,
    })
    const request = http.request({ host: '127.0.0.1', port: await listen(proxy), method, path: target }).end()
    const [{ statusCode }] = await once(request, method === 'CONNECT' ? 'connect' : 'response')
    request.socket?.destroy()
    return { statusCode, refused: gate.takeRefusals().map(([host]) => host) }
  }

  test.for([
    ['p%40ss', 'p@ss'],
    ['100%sure', '100%sure'],
  ])("it passes requests on to the user's own proxy, with the password %s", async ([spelled, password]) => {
    const seen: string[] = []
    const note = ({ url, headers }: http.IncomingMessage) =>
      seen.push(`${url} ${headers['proxy-authorization']}`)
    const upstream = http.createServer((request, response) => response.end(String(note(request))))
    upstream.on('connect', (request, socket) => note(request) && socket.end('HTTP/1.1 200 OK\r\n\r\n'))
    const address = `http://me:${spelled}@127.0.0.1:${await listen(upstream)}`
    const environment = { HTTP_PROXY: address, https_proxy: address }
    expect((await ask('GET', 'http://Allowed.test./a', environment, [])).statusCode).toBe(200)
    expect((await ask('CONNECT', 'allowed.test:443', environment, [])).statusCode).toBe(200)
    expect(await ask('CONNECT', 'other.test:443', environment, [])).toEqual({
      statusCode: 403,
      refused: ['other.test'],
    })
    const login = `Basic ${btoa(`me:${password}`)}`
    expect(seen).toEqual([`http://allowed.test./a ${login}`, `allowed.test:443 ${login}`])
  })

  test.for([
    ['10.1.2.3:443', '10.0.0.0/8', null],
    ['[fd00::1]:443', 'fd00::/8', null],
    ['192.0.2.1:443', '10.0.0.0/8', 'secure.test'],
    ['allowed.test.:443', 'allowed.test:443', null],
    ['allowed.test:80', 'allowed.test:80', null],
    ['allowed.test:443', 'allowed.test:8443', 'secure.test'],
  ] as const)('a tunnel to %s with NO_PROXY=%s goes through %s', async ([target, NO_PROXY, expected]) => {
    const environment = { HTTP_PROXY: 'plain.test', HTTPS_PROXY: 'secure.test', NO_PROXY }
    expect((await usersProxy(new URL(`http://${target}`), true, environment))?.host ?? null).toBe(expected)
  })

  test('a SOCKS proxy is refused', async () => {
    const choice = usersProxy(new URL('http://allowed.test'), false, { ALL_PROXY: 'socks5://socks.test' })
    await expect(choice).rejects.toThrow('not an HTTP proxy')
  })

  test('an allowed name does not lead to this machine, and a bad request gets an answer', async () => {
    const url = `http://allowed.test:${await site()}/`
    expect(await ask('GET', url, {}, ['127.0.0.1'])).toEqual({ statusCode: 403, refused: ['allowed.test'] })
    expect((await ask('GET', '/no-host', {}, [])).statusCode).toBe(502)
  })

  test.for([
    ['allowed.test', '169.254.1.1', false],
    ['169.254.1.1', '169.254.1.1', false],
    ['allowed.test', '::ffff:169.254.1.1', false],
    ['allowed.test', 'fe80::1', false],
    ['allowed.test', '0.0.0.0', false],
    ['allowed.test', '::ffff:7f00:1', false],
    ['localhost', '::1', true],
    ['allowed.test', '192.0.2.1', true],
  ] as const)('%s may lead to %s: %s', ([host, address, expected]) => {
    expect(mayLeadTo(host, address)).toBe(expected)
  })
})
