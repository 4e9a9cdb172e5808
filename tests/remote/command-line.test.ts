import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { lastResult } from '../support/model-server'
import { CHECK, PROJECT, startHost, startLaptop } from '../support/on-host'
import { bash, done } from '../support/steps'
import { png } from '../support/pictures'
import { makeKey } from '../support/sshd'

const SOON = { timeout: 120_000 }
/** Counts its runs in `runs`, and ends once there is a file `go`. */
const WAIT = bash('echo run >> runs; until [ -e go ]; do sleep 0.1; done')

async function onHost(files: Record<string, string | Buffer> = {}) {
  const host = await startHost({ files: PROJECT })
  const file = (name: string) => `${host.home}/project/${name}`
  const started = () => expect.poll(() => existsSync(file('runs')), SOON).toBe(true)
  return {
    host,
    started,
    read: (name: string) => readFileSync(file(name), 'utf8'),
    ...(await startLaptop(host, files)),
  }
}

test('a session on a host takes this computer’s picture and settings, and can be resumed, undone and exported', async () => {
  const settings = `\ufeff${JSON.stringify({ permissions: { deny: ['Bash(rm *)'] } })}`
  const { model, print, read, root } = await onHost({ '截图.png': png(8, 8), 'ci.json': settings })
  model.script(bash('rm notes.txt'), bash('echo closer > value.txt'), done, { text: 'Still here.' })
  const first = await print(
    'Fix it',
    '--image',
    '截图.png',
    '--settings',
    'ci.json',
    '--output-format',
    'json',
  )
  const result = JSON.parse(first.stdout)
  expect(result).toMatchObject({ subtype: 'success', permission_denials: [{ tool_name: 'Bash' }] })
  expect(JSON.stringify(model.requests[0]!.messages)).toContain('data:image/png;base64,')
  expect(read('value.txt')).toBe('closer\n')

  const resumed = await print('--resume', result.session_id, 'And now?')
  expect(resumed).toMatchObject({
    code: 0,
    stdout: 'Still here.\n',
    stderr: expect.not.stringContaining('Uploading'),
  })
  expect(await print('-c', '/undo')).toMatchObject({ code: 0, stdout: expect.stringContaining('value.txt') })
  expect(read('value.txt')).toBe('wrong\n')
  await print('-c', '/export out.md')
  expect(readFileSync(`${root}/out.md`, 'utf8')).toContain('Still here.')
})

test('the exit codes are those of a local run', async () => {
  const { host, model, print } = await onHost({ 'fake.png': 'text' })
  model.script(done)
  expect(await print('Fix it', '--until', CHECK, '--max-turns', '1')).toMatchObject({ code: 1, stdout: '' })
  expect(await print('Go', '--cwd', 'nowhere')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`no folder ${host.home}/nowhere on devbox`),
  })
  expect(await print('Go', '--image', 'fake.png')).toMatchObject({ code: 2 })
  host.wire.isDown = true
  const { code, stdout } = await print('Go', '--output-format', 'json')
  expect([code, JSON.parse(stdout).result]).toEqual([
    1,
    expect.stringContaining('connection to devbox failed'),
  ])
})

test('Ctrl+C stops the command on the host, and also a connection that hangs', async () => {
  const { host, model, start, started } = await onHost()
  model.script(WAIT)
  const working = start('Go')
  await started()
  working.child.kill('SIGINT')
  expect(await working.finished).toMatchObject({ code: 1, stderr: expect.stringContaining('Stopped') })
  expect(await host.run('ps -e -o args')).not.toContain('until [')

  host.wire.delayMs = 60_000
  const connecting = start('Go')
  await expect.poll(() => host.wire.connections, SOON).toBe(2)
  connecting.child.kill('SIGINT')
  expect(await connecting.finished).toMatchObject({ code: 1, stderr: 'Stopped while connecting.\n' })
})

test('a link that is cut during a command comes back, and the command runs once', async () => {
  const { host, model, start, started, read } = await onHost()
  model.script(WAIT, bash('echo after'), done)
  const { finished } = start('Go')
  await started()
  host.wire.cut()
  await host.write({ 'project/go': '' })
  expect(await finished).toMatchObject({
    code: 0,
    stdout: `${done.text}\n`,
    stderr: expect.stringMatching(/dropped[^]*Connected to devbox again/),
  })
  expect([read('runs'), lastResult(model.requests[2]!)]).toEqual(['run\n', expect.stringMatching(/^after/)])
})

test('a host key that changed while the link was down ends the run after one attempt', async () => {
  const { host, model, start, started } = await onHost()
  model.script(WAIT)
  const { finished } = start('Go')
  await started()
  writeFileSync(`${host.folder}/known_hosts`, `devbox ${await makeKey(`${host.folder}/other`)}`)
  host.wire.cut()
  expect(await finished).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not the one that you accepted'),
  })
  expect(host.wire.connections).toBe(2)
})

test('Ctrl+C ends a run whose host cannot be reached', async () => {
  const { host, model, start, started } = await onHost()
  model.script(WAIT)
  const { child, finished } = start('Go')
  await started()
  host.wire.isDown = true
  host.wire.cut()
  await expect.poll(() => host.wire.connections, SOON).toBeGreaterThan(1)
  child.kill('SIGINT')
  expect(await finished).toMatchObject({ code: 1, stderr: expect.stringContaining('could not be reached') })
})

test('a command in the host’s sandbox can run the engine’s ripgrep, and cannot change the engine', async () => {
  const { model, print } = await onHost()
  model.script(bash('command -v rg; rg wrong .; touch ~/.local/share/coppice/engines/planted'), done)
  await print('Go')
  expect(lastResult(model.requests[1]!)).toMatch(/engine-\w+\/.*\/rg\n.*value\.txt[^]*Read-only file system/)
})
