import { readdirSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { KEY, until } from '../../support/engine'
import { bashCall, journalIn, journalOn, makeGate } from '../../support/journal'
import { call } from '../../support/model-server'
import { strictServer } from '../../support/remote-model'
import { writeFiles } from '../../support/scratch'

const edit = (file_path: string, old_string: string, new_string: string) => ({
  calls: [call('Read', { file_path }), call('Edit', { file_path, old_string, new_string })],
})

/** Two engines, which share nothing but the disk, as two processes do. */
async function twoEngines(files = {}) {
  const one = await journalOn(files)
  return [one, await journalIn({ ...one.world, model: await strictServer({ key: KEY }) })] as const
}

test('commands that overlap are both uncertain, and later ones are not', async () => {
  const [one, other] = await twoEngines()
  const gate = makeGate()
  const slow = one.run(`${gate.wait}; printf 1 > slow`)
  await gate.reached()
  expect((await other.run('printf 2 > quick')).files).toEqual({ quick: [null, '2', 'session'] })
  gate.open()
  expect((await slow).files).toEqual({ slow: [null, '1', 'session'], quick: [null, '2', 'session'] })
  expect((await other.run('rm quick')).files).toEqual({ quick: ['2', null] })
  expect(readdirSync(one.stored('activity'))).toEqual([])
})

test('a command in another project is no overlap', async () => {
  const one = await journalOn({ 'a/x': '', 'b/x': '' })
  const a = await journalIn({ ...one.world, root: one.at('a') })
  const b = await journalIn({ ...one.world, root: one.at('b'), model: await strictServer({ key: KEY }) })
  const gate = makeGate()
  const slow = a.run(gate.wait)
  await gate.reached()
  expect((await b.run('rm x')).files).toEqual({ x: ['', null] })
  gate.open()
  await slow
})

test('another session’s file tools are taken out of a command that overlaps them', async () => {
  const [one, other] = await twoEngines({ theirs: 'a', first: 'a', last: 'a' })
  const gate = makeGate()
  const slow = one.run(`printf b > first; ${gate.wait}; printf c > last; printf x > own`)
  await gate.reached()
  const create = { calls: [call('Write', { file_path: 'new/file', content: 'x' })] }
  await other.turn(
    edit('theirs', 'a', 'b'),
    edit('theirs', 'b', 'c'),
    edit('first', 'b', 'c'),
    edit('last', 'a', 'b'),
    create,
  )
  gate.open()
  expect((await slow).files).toEqual({
    own: [null, 'x'],
    first: ['a', 'b', 'session'],
    last: ['b', 'c', 'session'],
  })
})

test('a write that is still under way when a command ends makes its path uncertain', async () => {
  const { engine, root, at, run } = await journalOn()
  const { tracker } = await engine.projects.open(root)
  const gate = makeGate()
  await tracker.writing([at('saved')], async () => {
    const slow = run(`${gate.wait}; printf x > own`)
    await gate.reached()
    writeFileSync(at('saved'), 'half')
    gate.open()
    expect((await slow).files).toEqual({ own: [null, 'x'], saved: [null, 'half', 'session'] })
  })
})

test('while a job runs, changes between calls are its own and commands are uncertain', async () => {
  const [one, other] = await twoEngines({ edited: 'a' })
  const gate = makeGate()
  await one.turn(
    bashCall(`printf 1 > early; (${gate.wait}; printf 2 > late) &`),
    () => (writeFiles(one.root, { between: 'x' }), edit('edited', 'a', 'b')),
    bashCall('printf 3 > during'),
    edit('edited', 'b', 'c'),
    () => (writeFiles(one.root, { last: 'y' }), bashCall('true', { cwd: 'missing' })),
  )
  expect((await one.logged('command')).files).toEqual({ early: [null, '1'], during: [null, '3', 'job'] })
  expect((await one.logged('job')).files).toEqual({ between: [null, 'x', 'job'], last: [null, 'y', 'job'] })
  expect((await other.run('printf 4 > elsewhere')).files).toEqual({ elsewhere: [null, '4', 'job'] })

  gate.open()
  const jobEntries = () => one.session.entries('changes').filter(({ by }) => by === 'job')
  await until(() => jobEntries().length === 3)
  expect((await one.logged('job')).files.late).toEqual([null, '2', 'job'])
  expect(new Set(jobEntries().map(({ callId }) => callId))).toEqual(
    new Set([one.session.results()[0]!.callId]),
  )

  writeFiles(one.root, { afterwards: 'mine' })
  expect((await one.run('rm early')).files).toEqual({ early: ['1', null] })
  expect(readdirSync(one.stored('activity'))).toEqual([])
})

test('what a job changed is logged before the next message and on closing', async () => {
  const { run, turn, root, session, engine, logged } = await journalOn()
  await run('sleep 600 &')
  writeFiles(root, { a: '1' })
  await turn()
  expect(session.entries('user')[1]!.parent).toBe(session.entries('changes')[0]!.id)
  writeFiles(root, { b: '2' })
  await engine.close()
  expect((await logged('job')).files).toEqual({ a: [null, '1', 'job'], b: [null, '2', 'job'] })
})
