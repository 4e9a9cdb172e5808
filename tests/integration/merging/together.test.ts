/** @module-tag slow */
import { rmSync } from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { until } from '../../support/engine'
import { commit, read, readCheckout } from '../../support/merging'
import { brief, startTogether } from '../../support/merging-together'
import { call } from '../../support/model-server'
import { git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'

test('finds the two that fail together, keeps that while it holds, and hands it over', async () => {
  const { root, work, checkNow, findings, runs, commands, run } = await startTogether()
  const docs = await work('a-docs', { 'docs.md': 'docs' })
  const cleanUp = await work('b-clean-up', { 'lib/tax': null })
  const form = await work('c-结账', { 'uses/form': 'tax\n' })
  const before = [root, cleanUp, form].map(readCheckout)

  const found = await checkNow()
  expect(found.map(brief)).toEqual(['fails-together: b-clean-up c-结账', 'passed: a-docs b-clean-up'])
  expect(found[0]!.result).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining('uses/form lacks tax'),
  })
  expect([root, cleanUp, form].map(readCheckout)).toEqual(before)

  runs.mockClear()
  commit(form, {}, 'The same files')
  expect(await findings()).toHaveLength(2)
  expect(runs).not.toHaveBeenCalled()
  writeFiles(docs, { 'docs.md': 'more' })
  expect(await findings()).toEqual(['fails-together: b-clean-up c-结账'])

  const handOver = () => commands['merge.handOver']({ root: form, others: [cleanUp], message: 'Form' })
  expect(await handOver()).toMatchObject({
    isUpdated: false,
    patch: expect.stringContaining('--- a/lib/tax'),
  })
  expect(read(form, 'lib/tax')).toBe('tax\n')

  rmSync(path.join(docs, 'docs.md'))
  await run(cleanUp)
  expect(await findings()).toEqual([])
  expect((await checkNow()).map(brief)).toEqual(['fails-with-base: c-结账'])
  expect(await handOver()).toMatchObject({
    isUpdated: true,
    patch: expect.stringContaining('--- a/lib/tax'),
  })
  expect(git(form, 'ls-files', 'lib')).toBe('lib/total\n')
})

test('tells a failing base and a conflict from a failure of the work', async () => {
  const { work, checkNow } = await startTogether({ 'uses/old': 'gone\n' })
  await work('one', { 'new.txt': 'one' })
  await work('two', { 'new.txt': 'two' })
  const found = await checkNow()
  expect(found.map(brief)).toEqual(['conflict: one two', 'base-fails: one'])
  expect(found[0]!.files).toEqual(['new.txt'])
})

test('never calls a flaky, an empty or a denied check a pass', async () => {
  const { root, work, checkNow, commands, mergeAll } = await startTogether({}, [
    'test -f seen || ! touch seen',
  ])
  const form = await work('form', { 'new.txt': 'new' })
  expect((await checkNow()).map(brief)).toEqual(['flaky: form'])

  await commands['checks.save']({ root, commands: ['echo No tests found'] })
  expect((await checkNow()).map(brief)).toEqual(['unchecked: form'])

  writeFiles(root, { '.claude/settings.local.json': '{"permissions": {"deny": ["Bash(sh check.sh)"]}}' })
  await commands['checks.save']({ root, commands: ['sh check.sh'] })
  expect((await mergeAll([form])).rows).toMatchObject([{ reason: { finding: { kind: 'unchecked' } } }])
})

test("checks the worktrees with tasks by itself, with one run, once the agent's command has ended", async () => {
  const { root, work, events, runs, findings, open, model, commands } = await startTogether()
  // An idle machine, whatever else runs on this one.
  const processors = vi.spyOn(os, 'cpus').mockReturnValue([])
  onTestFinished(() => processors.mockRestore())
  async function startTask(name: string) {
    await commands['session.create']({ root: await work(name, { [`${name}.txt`]: name }) })
  }
  await startTask('one')
  await work('stranger', { 'check.sh': 'exit 1' })
  const session = await open()
  model.script(
    { calls: [call('Bash', { command: 'until test -f deps/go; do sleep 0.05; done' })] },
    { text: 'Done.' },
  )
  await commands['permissions.setMode']({ ...session.at, mode: 'acceptEdits' })
  await session.send('Wait')
  await until(() => events.some((event) => event.type === 'summary' && event.summary.activity))
  await startTask('two')
  expect(await commands['merge.together']({ root })).toMatchObject({ activity: 'waiting', findings: [] })
  writeFiles(root, { 'deps/go': '' })
  await until(() => events.some((event) => event.type === 'together' && event.state.findings.length > 0))
  expect(await findings()).toEqual(['passed: one two'])
  expect(events.findLast(({ type }) => type === 'together')).toMatchObject({ state: { activity: 'idle' } })
  expect(runs).toHaveBeenCalledTimes(1)
})

test('keeps denied and secret files out of the patch for the agent', async () => {
  const { root, work, commands } = await startTogether()
  writeFiles(root, { '.claude/settings.local.json': '{"permissions": {"deny": ["Read(./客户/**)"]}}' })
  const form = await work('form', { 'form.txt': 'form' })
  const other = await work('other', {
    '客户/list.csv': 'PRIVATE',
    '.env.local': 'A=PRIVATE',
    'open.txt': 'open',
  })
  const { patch } = await commands['merge.handOver']({ root: form, others: [other], message: 'Form' })
  expect(patch).toContain('+open')
  expect(patch).not.toContain('PRIVATE')
})

test('ends a run whose command is no longer a check, and outlives the checkout that it borrows from', async () => {
  const { root, work, checkNow, commands, runs, engine } = await startTogether({}, ['sleep 600'])
  const form = await work('form', { 'form.txt': 'form' })
  const first = checkNow()
  await until(() => runs.mock.calls.length === 1)
  await commands['checks.save']({ root, commands: [] })
  await commands['merge.together']({ root })
  expect(await first).toEqual([])

  writeFiles(form, { 'node_modules/slow': '' })
  writeFiles(root, { '.git/info/exclude': 'node_modules\n' })
  await commands['checks.save']({ root, commands: ['test ! -f node_modules/slow || sleep 600'] })
  const second = checkNow()
  await until(() => runs.mock.calls.length === 2)
  await engine.projects.close(form)
  expect((await second).map(brief)).toEqual(['passed: form'])
})

test('checks that the user stops do not start again on the same files', async () => {
  const { root, work, checkNow, commands, runs } = await startTogether({}, ['sleep 600'])
  await work('form', { 'form.txt': 'form' })
  const checking = checkNow()
  await until(() => runs.mock.calls.length === 1)
  await commands['merge.stopTogether']({ root })
  expect(await checking).toEqual([])
  expect(await commands['merge.together']({ root })).toMatchObject({ activity: 'idle', findings: [] })
})
