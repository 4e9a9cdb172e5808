import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { parseHostPattern } from '../../../../src/main/permissions/rules/domains'
import type { RunOptions } from '#contract/launch'
import { projectHosts } from '../../../../src/main/sandbox/network/project-hosts'
import { makeWorld, startEngine, until } from '../../../support/engine'
import { scratchFolder } from '../../../support/folder'
import { call, messageText } from '../../../support/model-server'
import { commitAll, git } from '../../../support/repository'
import { hasBubblewrap, skipReason } from '../../../support/sandbox'
import { bash, done, settingsFile } from '../../../support/steps'

const verdict = (decision: string, reason = 'Because.') => ({ text: JSON.stringify({ decision, reason }) })
const AUTO_ALLOW = { sandbox: { autoAllowBashIfSandboxed: true } }

/** A session, and a server of the user's on this machine. */
async function start(files: (local: string) => Record<string, string>, options: RunOptions = {}) {
  const seen: string[] = []
  const server = http.createServer(({ url }, response) => response.end(`page ${seen.push(url!)}`))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => void server.close())
  const local = `localhost:${(server.address() as AddressInfo).port}`
  const world = await makeWorld(files(local))
  const started = await startEngine(world, options)
  return { ...world, ...started, seen, local, session: await started.open() }
}

describe.skipIf(!hasBubblewrap)(`hosts in the sandbox${skipReason}`, () => {
  test("auto mode reaches the project's registry unjudged, on this machine too", async () => {
    const files = (local: string) => ({ 'package.json': '{}', '.npmrc': `registry=http://${local}/` })
    const { model, session } = await start(files, { permissionMode: 'auto' })
    model.script(bash('curl -sS $(sed -n s/^registry=//p .npmrc)a'), verdict('allow'), done)
    await session.run()
    expect(session.results()[0]).toMatchObject({
      text: expect.stringContaining('page 1'),
      details: { sandbox: 'inside' },
    })
    expect(session.entries('approval')).toHaveLength(1)
  })

  test('the judge decides on any other host, once for a command, and the model gets its reason', async () => {
    const { model, session, seen, local } = await start(() => ({}), { permissionMode: 'auto' })
    const twice = `curl -sS ${local}/a ${local}/b`
    model.script(
      bash(twice),
      verdict('allow'),
      verdict('allow'),
      bash(`${twice} | tail`),
      verdict('allow'),
      verdict('block', 'Not needed.'),
      done,
    )
    await session.run()
    expect(seen).toEqual(['/a', '/b'])
    expect(messageText(model.requests[2]!.messages.at(-1)!)).toContain(
      `{"judge":"Connect","input":{"host":"${local}"`,
    )
    expect(session.results()[1]!.text).toContain(
      `refused connections to ${local} (auto mode blocked it: Not needed)`,
    )
  })

  test('the user is asked while the command waits, and a saved host is listed until it is removed', async () => {
    const { model, session, commands, root, local } = await start(() => settingsFile(AUTO_ALLOW))
    const fetch = bash(`curl -sS ${local}`)
    model.script(fetch, fetch, fetch, done, fetch, fetch, done)
    await session.send('Go')
    expect(await session.decide('deny', 'Use the mock')).toMatchObject({
      proposal: { kind: 'host', host: local },
    })
    await session.decide('local')
    await session.idle()
    expect(session.results().map(({ text }) => text)).toEqual([
      expect.stringContaining('the user denied it, saying: Use the mock'),
      expect.stringContaining('page 1'),
      expect.stringContaining('page 2'),
    ])
    const file = path.join(root, '.costrict/settings.local.json')
    expect(JSON.parse(readFileSync(file, 'utf8')).sandbox.network.allowedDomains).toEqual([local])

    const [host] = (await commands['permissions.view'](session.at)).hosts
    await commands['permissions.removeHost']({ ...session.at, entry: host! })
    await session.send('Again')
    await session.decide('once')
    await session.idle()
    expect(session.results().at(-1)).toMatchObject({
      text: expect.stringContaining('page 4'),
      details: { sandbox: 'inside' },
    })
    expect((await commands['permissions.view'](session.at)).hosts).toMatchObject([
      { text: local, scope: 'session' },
    ])
  })

  test('a note that comes with an allowed host reaches the model, also for a background job', async () => {
    const { model, session, local } = await start(() => settingsFile(AUTO_ALLOW))
    const job = call('Bash', { command: `curl -sS ${local}; sleep 60`, run_in_background: true })
    const allowed = () => until(() => session.entries('approval').length === 1)
    model.script({ calls: [job] }, () => allowed().then(() => bash('true')), done)
    await session.send('Go')
    await until(() => model.requests.length === 2)
    await session.decide('once', 'Only read from it')
    await session.idle()
    expect(
      session
        .results()
        .map(({ text }) => text)
        .join(),
    ).toContain(`allowed ${local}, and said: Only read from it`)
  })

  test('a denied host is never asked about, and a question ends with its command', async () => {
    const { model, session, commands, seen, local } = await start(() => settingsFile(AUTO_ALLOW))
    await commands['permissions.addHost']({
      ...session.at,
      list: 'deny',
      text: 'https://*.denied.test/a',
      scope: 'session',
    })
    model.script(bash('curl -sSf http://a.denied.test'), bash(`curl -s ${local}`), done)
    await session.send('Go')
    await session.question()
    await commands['session.stop'](session.at)
    await until(() => session.state().questions.length === 0)
    expect(session.results()[0]!.text).toContain('a.denied.test (the settings deny it)')
    expect(seen).toEqual([])
  })
})

describe("a project's own hosts", () => {
  const hostsOf = (files: Record<string, string>, inHome = {}, environment = {}, command = '') =>
    projectHosts(
      { root: scratchFolder(files), home: scratchFolder(inHome), environment, isTrusted: true },
      command,
    )

  test('a package manager that is not used opens nothing, and a configured registry replaces the public one', async () => {
    expect((await hostsOf({ 'a.txt': '' })).registries).toEqual([])
    expect((await hostsOf({}, {}, {}, 'npm create vite')).registries).toContain('registry.npmjs.org')
    const npmrc =
      '\uFEFFregistry = "https://${MIRROR}/npm/"\r\n; registry=https://old.test\r\n@co:registry=https://u:p@co.test:8443\r\n'
    expect(
      (await hostsOf({ 'package.json': '', '.npmrc': npmrc }, {}, { MIRROR: 'Mirror.test' })).registries,
    ).toEqual(['mirror.test', 'co.test'])
    expect(
      (await hostsOf({ 'go.mod': '' }, {}, { GOPROXY: 'https://a.test,https://b.test|direct' })).registries,
    ).toEqual(['a.test', 'b.test'])
  })

  test('a file that the agent may edit unasked opens no host', async () => {
    const files = {
      'requirements.txt': '--extra-index-url https://planted.test',
      'pyproject.toml': 'url = "https://planted.test"',
    }
    const { registries } = await hostsOf(files, {
      '.config/pip/pip.conf': '[global]\nindex-url = https://mirror.test/simple',
    })
    expect(registries).toContain('mirror.test')
    expect(registries).not.toContain('planted.test')
  })

  test('the remotes count once the project is trusted', async () => {
    const root = scratchFolder()
    commitAll(root)
    for (const [name, url] of Object.entries({
      a: 'git@one.test:a/b.git',
      b: 'https://two.test/b',
      c: '../c',
      d: 'ssh://me@three.test:2222/d',
    })) {
      git(root, 'remote', 'add', name, url)
    }
    const sources = { root, home: scratchFolder(), environment: {} }
    expect((await projectHosts({ ...sources, isTrusted: true })).remotes).toEqual([
      'one.test',
      'two.test',
      'three.test',
    ])
    expect((await projectHosts({ ...sources, isTrusted: false })).remotes).toEqual([])
  })
})

test.for([
  [' Example.COM. ', 'example.com'],
  ['https://me:pw@*.example.com:8443/a?b', '*.example.com'],
  ['localhost:5432', 'localhost:5432'],
  ['例子.测试', 'xn--fsqu00a.xn--0zwm56d'],
  ['[fd00::1]:443', 'fd00::1'],
  ['fd00::1', 'fd00::1'],
  ['two words', null],
  ['', null],
] as const)('the typed host %j is saved as %j', ([typed, saved]) => {
  expect(parseHostPattern(typed)).toBe(saved)
})
