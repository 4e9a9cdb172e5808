import { existsSync, readFileSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { makeWorld, startEngine, startSession } from '../../../support/engine'
import { call, lastResult } from '../../../support/model-server'
import { writeFiles } from '../../../support/scratch'

const read = { calls: [call('Read', { file_path: 'a.txt' })] }
const edit = (old_string: string, new_string: string) =>
  call('Edit', { file_path: 'a.txt', old_string, new_string })
const done = { text: 'Done.' }

test('an edit shows its diff before it is written, and is journalled afterwards', async () => {
  const { model, session, root, commands } = await startSession({ 'a.txt': 'one\n' })
  const file = path.join(root, 'a.txt')
  model.script(read, { calls: [edit('one', 'two')] }, done)
  await session.send('Go')
  const diff = { kind: 'text', path: 'a.txt', before: 'one\n', after: 'two\n' }
  expect(await session.question()).toMatchObject({
    concerns: [{ reason: 'edit' }],
    proposal: { diff, added: 1, removed: 1 },
  })
  expect(readFileSync(file, 'utf8')).toBe('one\n')

  // A window that reloads finds the question in its snapshot.
  expect((await commands['session.subscribe'](session.at)).state.questions).toHaveLength(1)
  await session.decide('once')
  await session.idle()
  expect(readFileSync(file, 'utf8')).toBe('two\n')
  const state = { hash: expect.any(String), mode: expect.any(Number) }
  expect(session.entries('changes')).toMatchObject([{ files: [{ path: file, before: state, after: state }] }])
  expect((await commands['changes.list']({ ...session.at, scope: { kind: 'session' } })).files).toMatchObject(
    [{ path: 'a.txt', status: 'modified', added: 1, removed: 1 }],
  )
  expect(await commands['session.diff']({ ...session.at, path: 'a.txt' })).toEqual(diff)
})

test('a denial runs nothing, and its note reaches the model', async () => {
  const { model, session, root } = await startSession()
  model.script({ calls: [call('Bash', { command: 'touch made' })] }, done)
  await session.send('Go')
  await session.decide('deny', 'use the Makefile')
  expect((await session.idle()).outcome).toBe('done')
  expect(lastResult(model.requests[1]!)).toMatch(/denied.*use the Makefile/)
  expect(existsSync(path.join(root, 'made'))).toBe(false)
})

test('allowing for the session covers that command alone, and lasts until the session is resumed', async () => {
  const world = await makeWorld()
  const first = await startEngine(world)
  const session = await first.open()
  const bash = (command: string) => ({ calls: [call('Bash', { command })] })
  world.model.script(bash('sh -c :'), bash('sh -c :'), bash('sh -c : && touch a'), done, bash('sh -c :'))
  await session.send('Go')
  await session.decide('session')
  expect(await session.decide('once')).toMatchObject({ proposal: { command: 'sh -c : && touch a' } })
  await session.idle()
  await first.engine.close()

  const resumed = await (await startEngine(world)).open(session.at.sessionId)
  await resumed.send('Again')
  expect(await resumed.question()).toMatchObject({ proposal: { command: 'sh -c :' } })
})

test('allowing edits for the session covers neither outside nor protected paths', async () => {
  const { model, session, home } = await startSession()
  const write = (file_path: string) => call('Write', { file_path, content: 'x' })
  const outside = path.join(home, 'notes.txt')
  model.script(
    { calls: [write('a.txt'), write('deep/b.txt'), write(outside), write('.git/hooks/pre-commit')] },
    done,
  )
  await session.send('Go')
  await session.decide('session')
  expect(await session.decide('deny')).toMatchObject({ concerns: [{ reason: 'outside' }] })
  expect(await session.decide('deny')).toMatchObject({ concerns: [{ reason: 'protected' }], rules: [] })
  await session.idle()
  expect(session.results().map(({ status }) => status)).toEqual(['ok', 'ok', 'denied', 'denied'])
})

test('a link that leaves the project asks, and shows the real target', async () => {
  const { model, session, home, root } = await startSession()
  writeFiles(home, { 'private.txt': 'private' })
  symlinkSync(path.join(home, 'private.txt'), path.join(root, 'a.txt'))
  model.script(read, done)
  await session.send('See @a.txt')
  expect(await session.decide('deny')).toMatchObject({
    proposal: { kind: 'read', path: path.join(home, 'private.txt') },
  })
  await session.idle()
  expect(JSON.stringify(model.requests)).not.toContain('private')
})

test('what the user saves during the approval wait survives', async () => {
  const { model, session, root } = await startSession({ 'a.txt': 'one\n' })
  model.script(read, { calls: [edit('one', 'two')] }, done)
  await session.send('Go')
  await session.question()
  writeFiles(root, { 'a.txt': 'one\nthe user wrote this\n' })
  await session.decide('once')
  await session.idle()
  expect(readFileSync(path.join(root, 'a.txt'), 'utf8')).toBe('one\nthe user wrote this\n')
  expect(session.results().at(-1)!.status).toBe('error')
  expect(session.entries('changes')).toEqual([])
})

test('two edits to one file in one reply are both written', async () => {
  const { model, session, root } = await startSession({ 'a.txt': 'one\ntwo\n' }, { allowedTools: ['Edit'] })
  model.script(read, { calls: [edit('one', '1'), edit('two', '2')] }, done)
  await session.run()
  expect(readFileSync(path.join(root, 'a.txt'), 'utf8')).toBe('1\n2\n')
})

test('of two approved edits to one file, the second fails, since its diff is out of date', async () => {
  const { model, session, open, root } = await startSession({ 'a.txt': 'one\ntwo\n' })
  const other = await open()
  model.script(read, { calls: [edit('one', '1')] }, read, { calls: [edit('two', '2')] }, done, done)
  for (const each of [session, other]) {
    await each.send('Go')
    await each.question()
  }
  await Promise.all([session.decide('once'), other.decide('once')])
  await Promise.all([session.idle(), other.idle()])
  const statuses = [session, other].map((each) => each.results().at(-1)!.status)
  expect(statuses.toSorted()).toEqual(['error', 'ok'])
  expect(readFileSync(path.join(root, 'a.txt'), 'utf8')).toBe(statuses[0] === 'ok' ? '1\ntwo\n' : 'one\n2\n')
})

test('ending processes by name asks even when Bash is allowed', async () => {
  const { model, session } = await startSession({}, { allowedTools: ['Bash'] })
  model.script({ calls: [call('Bash', { command: 'pkill -x no-such-program' })] }, done)
  await session.send('Go')
  expect(await session.decide('deny')).toMatchObject({ concerns: [{ reason: 'kill-by-name' }], rules: [] })
})
