import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { parse } from 'yaml'
import { buildDiagnostics } from '../../../src/main/system/diagnostics'
import { flushLog, logError, logInfo, readLogEnd, startLog } from '../../../src/main/system/log'
import { dashedName } from '../../../src/main/system/storage/paths'
import { startCoppice } from '../../support/command-line'
import { environmentOf, KEY, makeWorld, startSession, until } from '../../support/engine'
import { call } from '../../support/model-server'
import { commitAll } from '../../support/repository'
import { makeFolder, removeFolder, writeFiles } from '../../support/scratch'
import { done } from '../../support/steps'
import { startWebServer } from '../../support/web-server'

const SLASHED_SECRET = `private/${'x'.repeat(20)}`

async function startScratchLog() {
  await flushLog()
  const home = makeFolder()
  onTestFinished(() => removeFolder(home))
  const folder = path.join(home, 'logs')
  startLog(folder, (text) =>
    text.replaceAll('known-secret', '[key hidden]').replaceAll(SLASHED_SECRET, '[key hidden]'),
  )
  return { home, folder }
}

function thrownBy(work: () => unknown): Error {
  try {
    work()
  } catch (error) {
    return error as Error
  }
  throw new Error('Nothing was thrown.')
}

test('an error keeps its stack and causes, and loses secrets and quoted input', async () => {
  await startScratchLog()
  const json = thrownBy(() => JSON.parse('{"a": private}'))
  const yaml = thrownBy(() => parse('a: private: b'))
  logError('load a file', new Error('outer', { cause: new AggregateError([json, yaml], 'both') }))
  for (const { message } of [json, yaml]) logError('load a file', new Error(`a.json is invalid: ${message}`))
  logError('run a program', new Error('Command failed: gh --body private\nprivate'))
  logInfo(
    `https://me:private@a.example/hook/${'private'.repeat(3)}?key=private#private ghp_${'private'.repeat(3)}`,
  )
  logError(
    'run a program',
    thrownBy(() => spawnSync('gh', ['private\0'])),
  )
  logError(
    'send a request',
    thrownBy(() => new Headers({ 'x-token': 'private\0' })),
  )
  logInfo(`https://a.example/${SLASHED_SECRET}?key=known-secret&private`)
  logInfo(`${'x'.repeat(994)}known-secret`)

  const text = await readLogEnd(100_000)
  expect(text).toMatch(/error Could not load a file: Error: outer\n {4}at .*log\.test\.ts/)
  expect(text).toMatch(/Caused by AggregateError: both.*Caused by SyntaxError.*Caused by YAMLParseError/s)
  expect(text).toContain('https://a.example/hook/… [key hidden]')
  expect(text.replace(/^ {4}at .*/gm, '')).not.toMatch(/private|known/)
})

test('text from outside cannot pass for an entry', async () => {
  await startScratchLog()
  const forged = ['\n', '\r', '\u2028', '\u001b[1G'].map((gap) => `${gap}2030-01-01 [1] info forged`).join('')
  logInfo(forged)
  logError(forged, new Error(forged))
  const text = await readLogEnd(100_000)
  expect(text.match(/^\S/gm)).toHaveLength(2)
  expect(text).not.toContain('\u001b')
})

test('the files are private and rotated, and a file that another process started is used', async () => {
  const { folder } = await startScratchLog()
  mkdirSync(folder)
  for (const number of [7, 8, 9, 10])
    writeFileSync(path.join(folder, `coppice.${number}.log`), 'old\n'.repeat(2 ** 19))
  logInfo('first')
  await until(
    () => existsSync(path.join(folder, 'coppice.11.log')) && !existsSync(path.join(folder, 'coppice.7.log')),
  )
  logInfo('second')
  await flushLog()
  expect(readFileSync(path.join(folder, 'coppice.11.log'), 'utf8')).toMatch(/^.* second\n$/)
  if (process.platform !== 'win32') expect(statSync(path.join(folder, 'coppice.11.log')).mode & 0o77).toBe(0)

  writeFileSync(path.join(folder, 'coppice.12.log'), '')
  logInfo('third')
  expect(await readLogEnd(200)).toMatch(/^(old\n)+.*first\n.*second\n.*third\n$/)
  expect(readFileSync(path.join(folder, 'coppice.12.log'), 'utf8')).toContain('third')
})

test('a log that cannot be written stops nothing, and goes on when it can', async () => {
  const { folder } = await startScratchLog()
  writeFileSync(folder, '')
  logInfo('lost')
  await flushLog()
  removeFolder(folder)
  logInfo('kept')
  expect(await readLogEnd(1000)).toMatch(/^.* info kept\n$/)
})

test('the diagnostics have the versions and the end of the log, without the home folder', async () => {
  const { home } = await startScratchLog()
  logInfo(`git status in ${path.join(home, 'shop')}`)
  const text = await buildDiagnostics(home, { Sandbox: 'ready' })
  expect(text).toMatch(/^Coppice: \d.*Node \d.*\nSystem: .*\nSandbox: ready\n.*git status in ~.shop\n$/s)
})

test('the diagnostics keep an error that many git calls follow, and name no task or user', async () => {
  const { home } = await startScratchLog()
  const worktree = path.join(home, '.costrict/worktrees', dashedName(path.join(home, 'shop')), 'secret-plan')
  logError('read the status', new Error("fatal: bad boolean config value 'private' for 'core.bare'"))
  for (let count = 0; count < 1000; count++) logInfo(`git status in ${worktree}: exit code 0, 5 ms`)
  const text = await buildDiagnostics(home)
  expect(text).toContain('Could not read the status')
  expect(text.match(/git status in ~..costrict.worktrees.~-shop.…: exit code 0/g)).toHaveLength(30)
  expect(text).not.toMatch(/secret-plan|'private'/)
})

test('a broken settings file is logged once, without its content', async () => {
  const { commands, root } = await startSession({ '.costrict/settings.json': '{\n"private": }' })
  await commands['project.settings']({ root })
  const log = await readLogEnd(10_000)
  expect(log.match(/settings\.json:2 have a problem: syntax/g)).toHaveLength(1)
  expect(log).not.toContain('"private"')
})

test('a git failure is reported as git’s, and not as an error in Coppice', async () => {
  const { root, commands, session } = await startSession({ 'a.txt': 'a' })
  commitAll(root)
  writeFiles(root, { '.git/index': 'damaged' })
  await expect(
    commands['changes.list']({ ...session.at, scope: { kind: 'uncommitted' } }),
  ).rejects.toMatchObject({ code: 'git-failed' })
})

test('coppice -p logs git calls and its last failed request, without the key or the task', async () => {
  const world = await makeWorld({ 'a.txt': 'file content' })
  commitAll(world.root)
  const server = await startWebServer({
    [`/${KEY}/chat/completions`]: { status: 401, body: `Bad key ${KEY}` },
  })
  onTestFinished(server.close)
  const env = { ...environmentOf(world), OPENAI_BASE_URL: `${server.url}/${KEY}` }
  await startCoppice(['-p', 'A private task', '--trust'], { cwd: world.root, env }).finished

  const text = readFileSync(path.join(world.home, '.costrict/coppice/logs/coppice.1.log'), 'utf8')
  expect(text).toMatch(/ info git .* \d+ ms\n/)
  expect(text).toMatch(
    / info POST http:\/\/127\.0\.0\.1:\d+\/\[key hidden\]\/chat\/completions failed: HTTP 401, \d+ ms\n/,
  )
  expect(text).not.toMatch(new RegExp(`${KEY}|private task|file content`))
})

test('the agent reaches the log no more than the rest of Coppice’s data', async () => {
  const { session, model, home } = await startSession({}, { permissionMode: 'acceptEdits' })
  logInfo('a line of the log')
  await flushLog()
  const file = path.join(home, '.costrict/coppice/logs/coppice.1.log')
  for (const step of [
    call('Read', { file_path: file }),
    call('Write', { file_path: `${file}.new`, content: '' }),
  ]) {
    model.script({ calls: [step] }, done)
    await session.send('Go')
    await session.decide('deny')
    await session.idle()
  }
  expect(JSON.stringify(model.requests)).not.toContain('a line of the log')
  expect(readdirSync(path.dirname(file))).toEqual(['coppice.1.log'])
})
