import { rmSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { commitAll, git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { bash, undoableSession } from '../../support/undo'

async function repository() {
  const session = await undoableSession({
    'a.txt': 'a\n',
    'b.txt': 'b\n',
    '文 件.txt': 'c\n',
    'mine.txt': 'd\n',
  })
  const { root } = session
  commitAll(root)
  writeFiles(root, { 'mine.txt': 'staged\n' })
  git(root, 'add', 'mine.txt')
  writeFiles(root, { 'mine.txt': 'staged\nunstaged\n', 'notes.md': 'notes\n' })
  return { ...session, state: () => git(root, 'ls-files', '-s') + git(root, 'status', '--short') }
}

test('undo unstages what the agent staged, keeps what the user had staged, and redo restores it', async () => {
  const { turn, undo, redo, state } = await repository()
  const before = state()
  await turn(bash('git rm -q a.txt && git mv "文 件.txt" c.txt'), bash('echo x >> b.txt; git add -A'))
  const after = state()
  expect(after).toContain('D  a.txt')

  for (let round = 0; round < 2; round++) {
    expect((await undo()).kept).toEqual([])
    expect(state()).toBe(before)
    await redo()
    expect(state()).toBe(after)
  }
})

test('a turn that only staged is undone, except where the user has staged or committed since', async () => {
  const { root, turn, preview, undo } = await repository()
  writeFiles(root, { 'a.txt': 'a2\n', 'b.txt': 'b2\n' })
  await turn(bash('git add a.txt b.txt "*.md"'))
  git(root, 'commit', '-qm', 'Only a', 'a.txt')
  writeFiles(root, { 'b.txt': 'b3\n' })
  git(root, 'add', 'b.txt')

  expect((await preview())!.items).toMatchObject([{ path: 'notes.md', action: 'unstage' }])
  expect(await undo()).toMatchObject({ restored: [], index: ['notes.md'] })
  expect(git(root, 'status', '--short')).toBe('M  b.txt\nMM mine.txt\n?? notes.md\n')
  expect(await preview()).toBeNull()
})

test('a locked index is named, and the next undo unstages', async () => {
  const { root, turn, undo, restore, state } = await repository()
  const before = state()
  const id = await turn(bash('git rm -q a.txt'))
  writeFileSync(path.join(root, '.git/index.lock'), '')
  expect((await undo()).kept).toMatchObject([{ path: '.git/index', reason: 'failed' }])
  rmSync(path.join(root, '.git/index.lock'))
  await restore({ kind: 'turn', turn: id })
  expect(state()).toBe(before)
})
