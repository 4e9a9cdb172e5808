/** @module-tag slow */
import { existsSync } from 'node:fs'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Merging } from '../../../src/main/projects/merging'
import { until } from '../../support/engine'
import { commit, head, read, readCheckout, script, subjects } from '../../support/merging'
import { brief, briefRow, startTogether } from '../../support/merging-together'
import { git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'

test('merges in an order that passes, and leaves out and names the one that breaks', async () => {
  const { root, work, mergeAll, runs, conflictStatus, findings } = await startTogether()
  const needy = await work('needy', { 'uses/gift': 'gift\n' })
  const gift = await work('gift', { 'lib/gift': 'gift\n', 'lib/tax': null })
  const form = await work('form', { 'uses/form': 'tax\n' })
  writeFiles(root, { 'a.txt': 'mine', 'notes.md': 'mine' })
  const before = readCheckout(form).files

  expect((await mergeAll([needy, gift, form])).rows.map(briefRow)).toEqual([
    'gift merged',
    'needy merged',
    'form fails-together: gift form',
  ])
  expect(await findings()).toEqual(['fails-with-base: form'])
  expect(subjects(root)).toEqual(['Add needy', 'Add gift', 'Start'])
  const tested = runs.mock.calls.map(([{ files }]) => files.tree?.id)
  expect(tested).toEqual(expect.arrayContaining([head(root, 'main^{tree}'), head(root, 'main~^{tree}')]))
  expect(new Set(tested).size).toBe(tested.length)
  expect([read(root, 'a.txt'), read(root, 'notes.md')]).toEqual(['mine', 'mine'])
  expect(readCheckout(form).files).toEqual(before)
  expect(await conflictStatus(gift)).toMatchObject({ isMerged: true, hasWork: false })
  expect(await conflictStatus(form)).toMatchObject({ isMerged: false, hasWork: true })
})

test('tests again when the base moves or a hook reformats, and leaves out work that changes', async () => {
  const { root, work, mergeAll, duringCheck, runs } = await startTogether()
  const form = await work('form', { 'uses/form': 'tax\n' })
  const edited = await work('edited', { 'edited.txt': 'chosen' })
  const docs = await work('docs', { 'docs.md': 'docs' })
  script(
    path.join(root, '.git/hooks/pre-commit'),
    'if test -f docs.md; then echo DOCS > docs.md; git add docs.md; fi',
  )
  duringCheck('form', () => {
    git(root, 'rm', '-q', 'lib/tax')
    commit(root, {}, 'Drop tax')
  })
  duringCheck('edited', () => writeFiles(edited, { 'edited.txt': 'later' }))

  expect((await mergeAll([form, edited, docs])).rows.map(briefRow)).toEqual([
    'docs merged',
    'form fails-with-base: form',
    'edited changed',
  ])
  expect([subjects(root), read(root, 'docs.md')]).toEqual([['Add docs', 'Drop tax', 'Start'], 'DOCS\n'])
  expect(runs.mock.calls.map(([{ files }]) => files.tree?.id)).toContain(head(root, 'main^{tree}'))
})

test('stops during a check, and keeps what is merged', async () => {
  const { root, work, mergeAll, duringCheck, commands } = await startTogether({}, [
    'test ! -f slow || sleep 600',
  ])
  const all = [
    await work('one', { one: '' }),
    await work('slow', { slow: '' }),
    await work('last', { last: '' }),
  ]
  duringCheck('slow', () => void commands['merge.stopAll']({ root }))
  expect((await mergeAll(all)).rows.map(briefRow)).toEqual(['one merged', 'slow stopped', 'last stopped'])
  expect(subjects(root)).toEqual(['Add one', 'Start'])
})

test('without checks it needs consent, and still copes with conflicts and several bases', async () => {
  const { root, work, mergeAll, commands } = await startTogether({}, [])
  git(root, 'branch', 'release')
  const all = [await work('one', { x: '1' }), await work('two', { x: '2' }), await work('fix', { x: '3' })]
  await commands['merge.setBase']({ root: all[2]!, base: 'release' })
  await expect(mergeAll(all)).rejects.toMatchObject({ code: 'no-checks' })

  const { checks, rows } = await mergeAll(all, { isUntested: true, method: 'merge' })
  expect([checks, rows.map(briefRow)]).toEqual([[], ['one merged', 'fix merged', 'two conflict: one two']])
  expect([git(root, 'show', 'main:x'), git(root, 'show', 'release:x')]).toEqual(['1', '3'])
})

test("a single merge runs the project's checks in the sandbox, but not on a tree that has passed", async () => {
  const { root, home, work, run, preview, checkNow, events, engine } = await startTogether()
  const form = await work('form', { 'uses/form': 'gift\n' })
  expect((await preview(form)).checks).toEqual(['sh check.sh'])
  expect(await run(form)).toEqual({ kind: 'check-failed', output: 'uses/form lacks gift' })
  if ((await engine.services.sandbox.support()).kind !== 'none') {
    await run(form, { check: `touch '${home}/outside'; false` })
    expect(existsSync(path.join(home, 'outside'))).toBe(false)
  }

  writeFiles(form, { 'lib/gift': 'gift\n' })
  await checkNow()
  events.length = 0
  expect(await run(form)).toEqual({ kind: 'merged' })
  expect(events.filter((event) => event.type === 'merge-progress' && event.step === 'check')).toEqual([])
  expect(read(root, 'lib/gift')).toBe('gift\n')
})

test('takes a new dependency from the worktree that installed it, also once that is merged', async () => {
  const manifest = (...names: string[]) =>
    JSON.stringify({ dependencies: Object.fromEntries(names.map((name) => [name, '1'])) })
  const files = { '.gitignore': 'node_modules/\n', 'package.json': manifest('old') }
  const { root, work, mergeAll } = await startTogether(files, ['test -f node_modules/new/index.js'])
  writeFiles(root, { 'node_modules/old/index.js': '' })
  const adds = await work('adds', {
    'package.json': manifest('old', 'new'),
    'node_modules/new/index.js': '',
  })
  const bare = await work('bare', { 'docs.md': 'docs' })
  expect((await mergeAll([adds, bare])).rows.map(briefRow)).toEqual(['adds merged', 'bare merged'])
})

test('does not pass on a package that one worktree has removed, also during an older reading', async () => {
  const files = { '.gitignore': 'node_modules/\n', 'package.json': '{"dependencies": {"old": "1"}}' }
  const { root, commands, work, checkNow } = await startTogether(files, [
    'test ! -f form.js || test -f node_modules/old/index.js',
  ])
  await work('a-uses', { 'form.js': '', 'node_modules/old/index.js': '' })
  let release: (() => void) | undefined
  const reading = vi.spyOn(Merging.prototype, 'readConflictStatus')
  onTestFinished(() => reading.mockRestore())
  reading.mockImplementationOnce(async function (this: Merging, ...args) {
    await new Promise<void>((resolve) => (release = resolve))
    return this.readConflictStatus(...args)
  })
  void commands['merge.together']({ root })
  await until(() => release)
  await work('b-removes', { 'package.json': '{}', 'node_modules/.package-lock.json': '' })
  const checking = checkNow()
  setImmediate(release!)
  expect((await checking).map(brief)).toEqual(['fails-together: a-uses b-removes', 'passed: a-uses'])
})

test("tests the merge that the worktree's own attributes give", async () => {
  const { root, work, mergeAll } = await startTogether({ list: 'one\n' })
  const form = await work('form', { list: 'one\nform\n' })
  commit(root, { '.gitattributes': 'list merge=union\n', list: 'one\nmain\n' })
  const before = readCheckout(form)
  expect((await mergeAll([form])).rows.map(briefRow)).toEqual(['form conflict: form'])
  expect(readCheckout(form)).toEqual(before)
})
