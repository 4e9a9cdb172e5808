/** @module-tag slow */
import { existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import iconv from 'iconv-lite'
import { expect, test } from 'vitest'
import { recordSchema } from '../../../src/main/merging/record'
import { git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { samplePath } from '../../support/samples'
import {
  bytesUnder,
  commit,
  edited,
  LINES,
  PAGE,
  read,
  readCheckout,
  startMerging,
  subjects,
} from '../../support/merging'

const gbk = (text: string) =>
  iconv.encode(`第一行，这是结账页面的说明文字。\r\n${text}\r\n最后一行，请不要修改。\r\n`, 'gbk')
const binary = (byte: number) => Buffer.from([0, byte])

test('resolves text, binary and deleted files, keeps GBK and CRLF, and merges', async () => {
  const { root, worktree, run, conflicts, accept, commands } = await startMerging({
    '.costrict/settings.json': '{"files": {"encoding": "gbk"}}',
    [PAGE]: gbk('原文'),
    'logo.bin': binary(1),
  })
  const form = await worktree('form')
  writeFiles(form, { [PAGE]: gbk('表单'), 'logo.bin': binary(2), 'a.txt': edited('one', 'form') })
  rmSync(path.join(root, 'a.txt'))
  commit(root, { [PAGE]: gbk('主干'), 'logo.bin': binary(3) })
  const project = bytesUnder(path.join(root, '文档'))

  expect(await run(form, { method: 'squash' })).toEqual({ kind: 'conflicts' })
  expect((await conflicts(form)).conflicts).toMatchObject([
    { path: 'a.txt', isText: false, missing: 'base', isResolved: false },
    { path: 'logo.bin', isText: false, missing: null, isResolved: false },
    { path: PAGE, isText: true, isResolved: false },
  ])
  for (const [file, side] of [
    ['a.txt', 'base'],
    ['a.txt', 'own'],
    ['logo.bin', 'base'],
  ] as const)
    await commands['merge.chooseSide']({ root: form, path: file, side })
  await expect(commands['merge.finish']({ root: form })).rejects.toMatchObject({
    code: 'conflicts-left',
    detail: PAGE,
  })
  await accept(form, PAGE, 'both')
  expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'updated' })
  expect(bytesUnder(path.join(root, '文档'))).toEqual(project)

  expect(await run(form, { method: 'squash' })).toEqual({ kind: 'merged' })
  expect(readFileSync(path.join(root, PAGE))).toEqual(gbk('表单\r\n主干'))
  expect(readFileSync(path.join(root, 'logo.bin'))).toEqual(binary(3))
  expect(read(root, 'a.txt')).toBe(edited('one', 'form'))
})

test('a rebase stops at each commit that conflicts, with the base first', async () => {
  const { root, worktree, run, conflicts, accept, commands } = await startMerging()
  const form = await worktree('form')
  commit(form, { 'a.txt': edited('one', 'form') }, 'First')
  writeFiles(form, { [PAGE]: edited('one', 'form') })
  commit(root, { 'a.txt': edited('one', 'main'), [PAGE]: edited('one', 'main') }, 'Moved on')

  expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'conflicts' })
  expect(await conflicts(form)).toMatchObject({
    name: 'form',
    first: 'base',
    conflicts: [{ path: 'a.txt' }],
  })
  await commands['merge.chooseSide']({ root: form, path: 'a.txt', side: 'own' })
  expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'conflicts' })
  await accept(form, PAGE, 'first')
  expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'updated' })
  expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'merged' })
  expect(subjects(root)).toEqual(['First', 'Moved on', 'Start'])
  expect([read(root, 'a.txt'), read(root, PAGE)]).toEqual([edited('one', 'form'), edited('one', 'main')])
})

test.each(['merge', 'rebase'] as const)(
  'aborting a %s after a restart restores everything',
  async (method) => {
    const { root, worktree, run, restart, conflictStatus } = await startMerging({
      'gone.txt': 'x',
      'dir/x': 'x',
      'quiet.txt': 'x',
    })
    const form = await worktree('form')
    git(root, 'config', 'core.autocrlf', 'input')
    writeFiles(form, { 'a.txt': edited('one', 'staged'), 'added.txt': 'staged' })
    git(form, 'add', '-A')
    git(form, 'update-index', '--assume-unchanged', 'quiet.txt')
    for (const name of ['gone.txt', 'dir']) rmSync(path.join(form, name), { recursive: true })
    writeFiles(form, {
      'a.txt': edited('one', 'form'),
      '新.txt': 'a\r\nb\r\n',
      '.env': 'secret',
      dir: 'a file',
      'quiet.txt': 'mine',
    })
    symlinkSync('a.txt', path.join(form, 'link'))
    commit(root, { 'a.txt': edited('one', 'main'), 'base/new.txt': 'base', '.gitignore': '' })
    const before = readCheckout(form)

    expect(await run(form, { goal: 'update', method })).toEqual({ kind: 'conflicts' })
    writeFiles(form, { 'a.txt': 'half resolved', 'scratch.txt': 'by the agent' })
    git(form, 'add', '-A')
    const commands = await restart()
    expect((await conflictStatus(form)).isUnfinished).toBe(true)
    const { setAside } = await commands['merge.abort']({ root: form })
    expect(read(form, 'scratch.txt')).toBe('by the agent')
    rmSync(path.join(form, 'scratch.txt'))
    expect(readCheckout(form)).toEqual(before)
    expect(git(form, 'show', `${setAside}:a.txt`)).toBe('half resolved')
  },
)

test('an abort keeps later work, and asks before it discards any in a merged file', async () => {
  const { root, worktree, run, commands } = await startMerging({ 'b.txt': 'b', 'c.txt': 'c' })
  const form = await worktree('form')
  writeFiles(form, { 'a.txt': edited('one', 'form'), 'draft.txt': 'draft' })
  commit(root, { 'a.txt': edited('one', 'main'), [PAGE]: 'main' })
  await run(form)
  const later = { 'feature.js': 'new', 'b.txt': 'later', 'draft.txt': 'more' }
  writeFiles(form, { ...later, 'a.txt': 'resolved', [PAGE]: 'later' })
  rmSync(path.join(form, 'c.txt'))
  const waiting = readCheckout(form)
  expect(await commands['merge.abort']({ root: form })).toEqual({ kind: 'would-discard', files: [PAGE] })
  expect(readCheckout(form)).toEqual(waiting)
  expect(await commands['merge.abort']({ root: form, discard: [PAGE] })).toMatchObject({ kind: 'aborted' })
  for (const [file, text] of Object.entries({ ...later, 'a.txt': edited('one', 'form'), [PAGE]: LINES }))
    expect(read(form, file)).toBe(text)
  expect(existsSync(path.join(form, 'c.txt'))).toBe(false)
})

test('a rebase is said to be able to stop, and work from an earlier stop survives its abort', async () => {
  const { root, worktree, run, preview, accept, commands } = await startMerging()
  const form = await worktree('form')
  commit(form, { 'a.txt': edited('one', 'form') })
  commit(root, { 'a.txt': edited('one', 'main') })
  expect((await preview(form)).mayRebaseStop).toBe(false)
  commit(form, { 'a.txt': LINES })
  expect(await preview(form)).toMatchObject({ conflicts: [], mayRebaseStop: true })
  expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'conflicts' })
  writeFiles(form, { 'feature.js': 'new' })
  await accept(form, 'a.txt', 'first')
  expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'conflicts' })
  expect(await commands['merge.abort']({ root: form })).toMatchObject({ files: ['feature.js'] })
  expect(git(form, 'status', '--porcelain')).toBe('?? feature.js\n')
})

test('a merge that was finished with git cannot be aborted over its commit', async () => {
  const { root, worktree, run, commands, state } = await startMerging()
  const form = await worktree('form')
  writeFiles(form, { 'a.txt': edited('one', 'form') })
  commit(root, { 'a.txt': edited('one', 'main') })
  await run(form)
  commit(form, { 'a.txt': 'by hand' })
  await expect(commands['merge.abort']({ root: form })).rejects.toMatchObject({ code: 'no-merge' })
  expect([(await state(form)).kind, read(form, 'a.txt')]).toEqual(['preview', 'by hand'])
})

test('reads the stored record of version 1', () => {
  const sample = JSON.parse(readFileSync(samplePath('merge-v1.json'), 'utf8'))
  expect(recordSchema.parse(sample)).toEqual(sample)
})
