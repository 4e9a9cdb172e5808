import { chmodSync, existsSync } from 'node:fs'
import path from 'node:path'
import iconv from 'iconv-lite'
import { expect, test } from 'vitest'
import { makeWorld, startEngine, startSession } from '../../support/engine'
import { call, messageText } from '../../support/model-server'
import { commitAll, git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'

const done = { text: 'Done.' }

test('the first request holds one system message, then the project and AGENTS.md as the user', async () => {
  const rules = '请使用两个空格缩进，并且在提交之前运行全部测试。'
  const { model, session, root } = await startSession({
    'AGENTS.md': iconv.encode(`${rules}\r\n`, 'gbk'),
    '.costrict/settings.json': '{"files": {"encoding": "gbk"}}',
    'a.txt': '1',
  })
  commitAll(root, 'Add the checkout form')
  writeFiles(root, { 'a.txt': '2', '新 文件.txt': '' })
  model.script(done)
  await session.run('Fix it')

  const [system, user, ...rest] = model.requests[0]!.messages
  expect([system!.role, user!.role, rest]).toEqual(['system', 'user', []])
  expect(messageText(system!)).toMatch(/Platform: \w+[\s\S]*Shell: bash[\s\S]*Gather context[\s\S]*Verify/i)
  expect(messageText(system!)).toContain(root)
  for (const fact of ['Git branch: main', ' M a.txt', '?? 新 文件.txt', 'Add the checkout form', rules]) {
    expect(messageText(user!)).toContain(fact)
  }
  expect(messageText(user!)).toMatch(/Fix it$/)
  expect(
    Buffer.byteLength(JSON.stringify([model.requests[0]!.messages, model.requests[0]!.tools])),
  ).toBeLessThan(16_000)
})

test('a repository without commits is described as such', async () => {
  const { model, session, root } = await startSession()
  git(root, 'init', '-q', '-b', 'trunk')
  model.script(done)
  await session.run()
  expect(messageText(model.requests[0]!.messages[1]!)).toMatch(/trunk[\s\S]*No commits yet/)
})

test('a branch switch and new instructions keep the conversation, and the model is told once', async () => {
  const { model, session, root, commands } = await startSession({ 'AGENTS.md': 'Use tabs.' })
  commitAll(root)
  model.script(done, done, done)
  await session.run('One')
  git(root, 'switch', '-q', '-c', 'feature/支付')
  writeFiles(root, { 'AGENTS.md': 'Use spaces.' })
  await session.run('Two')
  await session.run('Three')

  expect(model.requests[1]!.messages.slice(0, 2)).toEqual(model.requests[0]!.messages)
  expect(messageText(model.requests[1]!.messages.at(-1)!)).toMatch(
    /Use spaces[\s\S]*from main to feature\/支付/,
  )
  expect(messageText(model.requests[2]!.messages.at(-1)!)).toBe('Three')
  expect(await commands['project.branch']({ root })).toBe('feature/支付')
})

test('mentioned files and folders are read for the model, which can edit them at once', async () => {
  const files = { 'src/a b.ts': 'const first = 1\n', 'docs/说明.md': 'second', 'lib/third.ts': '' }
  const { model, session } = await startSession(files, { allowedTools: ['Edit'] })
  model.script(
    { calls: [call('Edit', { file_path: 'src/a b.ts', old_string: '= 1', new_string: '= 2' })] },
    done,
  )
  await session.run(
    'Compare @"src/a b.ts" with @lib/, 看看@docs/说明.md。 Mail me@example.com about @nothing',
  )
  const sent = messageText(model.requests[0]!.messages[1]!)
  for (const content of ['const first', 'second', 'third.ts']) expect(sent).toContain(content)
  expect(session.entries('context').filter(({ topic }) => topic === 'mention')).toHaveLength(3)
  expect(session.results()[0]!.status).toBe('ok')
})

test('only files count towards the ten mentions, and the model is told of the rest', async () => {
  const names = Array.from({ length: 12 }, (_, at) => `${at + 1}.md`)
  const { model, session } = await startSession(Object.fromEntries(names.map((name) => [name, 'text'])))
  model.script(done)
  await session.run(['@Override', '@param', ...names.map((name) => `@${name}`)].join(' '))
  expect(session.entries('context').filter(({ topic }) => topic === 'mention')).toHaveLength(10)
  expect(messageText(model.requests[0]!.messages[1]!)).toContain(
    '@11.md and later mentions have not been read',
  )
})

test('nothing works in a folder before trust, and our own git runs no fsmonitor after it', async () => {
  const world = await makeWorld({ 'monitor.sh': '#!/bin/sh\ntouch "$(dirname "$0")/ran"\n' })
  const { root, model } = world
  commitAll(root)
  chmodSync(path.join(root, 'monitor.sh'), 0o755)
  git(root, 'config', 'core.fsmonitor', path.join(root, 'monitor.sh'))
  const { engine, commands, open } = await startEngine(world, { trust: false })
  await expect(async () => commands['session.create']({ root })).rejects.toMatchObject({ code: 'untrusted' })
  await expect(async () => commands['project.files']({ root, query: '' })).rejects.toMatchObject({
    code: 'untrusted',
  })

  await engine.projects.trust(root, [])
  model.script(done)
  await (await open()).run()
  expect(messageText(model.requests[0]!.messages[1]!)).toContain(' M monitor.sh')
  expect(existsSync(path.join(root, 'ran'))).toBe(false)
})
