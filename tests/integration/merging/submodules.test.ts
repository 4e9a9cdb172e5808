/** @module-tag slow */
import path from 'node:path'
import { expect, test } from 'vitest'
import { git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { addSubmodule, GIT_SETTINGS } from '../../support/worktrees'
import { commit, edited, type Files, head, read, startMerging } from '../../support/merging'

async function withLibrary() {
  const world = await startMerging()
  const { root, home, engine, commands } = world
  writeFiles(home, { '.gitconfig': GIT_SETTINGS })
  addSubmodule(root)
  const create = () => engine.projects.getWorktrees(root).create({ source: root, submodules: true })
  const form = (await create()).root
  await commands['worktree.list']({ root })
  const [library, own] = [path.join(root, 'lib'), path.join(form, 'lib')]
  function bump(files: Files = {}) {
    commit(library, { 'lib.txt': 'newer\n' })
    commit(root, files, 'Bump')
    return head(library)
  }
  return { ...world, create, form, library, own, bump }
}

test('a clean one follows the merge, and goes back with a failed check', async () => {
  const { root, form, own, bump, run, preview } = await withLibrary()
  const [old, newer] = [head(own), bump()]
  writeFiles(form, { 'new.txt': 'new' })
  expect(await run(form, { check: 'cat lib/lib.txt; false' })).toMatchObject({ output: 'newer' })
  expect(head(own)).toBe(old)
  expect(await run(form, { goal: 'update' })).toEqual({ kind: 'updated' })
  expect([head(own), (await preview(form)).submodules]).toEqual([newer, []])
  expect(await run(form)).toEqual({ kind: 'merged' })
  expect(head(root, 'main:lib')).toBe(newer)
})

test('a stale pointer is never work, and edits inside are said not to be merged', async () => {
  const { root, form, own, bump, run, preview, conflictStatus, accept, commands } = await withLibrary()
  writeFiles(own, { 'lib.txt': 'edited' })
  expect((await preview(form)).submodules).toEqual([{ kind: 'edits', path: 'lib' }])
  const newer = bump({ 'a.txt': edited('one', 'main') })
  writeFiles(form, { 'a.txt': edited('one', 'form') })
  expect(await run(form, { goal: 'update' })).toEqual({ kind: 'conflicts' })
  await accept(form, 'a.txt', 'second')
  await commands['merge.finish']({ root: form })
  expect(await preview(form)).toMatchObject({
    uncommitted: { count: 0 },
    submodules: [{ kind: 'edits' }, { kind: 'out-of-step' }],
  })
  expect(await conflictStatus(form)).toMatchObject({ added: 0, removed: 0 })
  writeFiles(form, { 'new.txt': 'new' })
  expect(await run(form)).toEqual({ kind: 'merged' })
  expect([head(root, 'main:lib'), read(own, 'lib.txt')]).toEqual([newer, 'edited'])
})

test('a pointer that the base took back is not put forward again', async () => {
  const { root, form, own, bump, run, preview } = await withLibrary()
  bump()
  await run(form, { goal: 'update' })
  git(root, 'revert', '--no-edit', 'HEAD')
  git(form, 'merge', '-q', 'main')
  expect(head(own)).not.toBe(head(form, 'HEAD:lib'))
  expect((await preview(form)).uncommitted.count).toBe(0)
})

test('the side that is chosen for a conflicting pointer is the one committed', async () => {
  const { form, own, bump, run, commands } = await withLibrary()
  commit(own, { 'other.txt': 'by the agent' })
  const [left, newer] = [head(own), bump()]
  expect(await run(form, { goal: 'update' })).toEqual({ kind: 'conflicts' })
  await commands['merge.chooseSide']({ root: form, path: 'lib', side: 'base' })
  expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'updated' })
  expect([head(form, 'HEAD:lib'), head(own)]).toEqual([newer, newer])
  expect(git(own, 'for-each-ref', 'refs/coppice')).toContain(left)
})

test('a commit made inside one reaches the project folder and new worktrees', async () => {
  const { root, form, own, library, run, preview, create } = await withLibrary()
  commit(own, { 'lib.txt': 'by the agent' })
  git(root, 'submodule', 'deinit', '-q', 'lib')
  expect((await preview(form)).obstacles.land).toEqual([{ kind: 'submodule-commit', folder: own }])
  git(root, 'submodule', 'update', '-q', '--init')
  expect((await preview(form)).submodules).toEqual([{ kind: 'unpushed', path: 'lib' }])
  expect(await run(form)).toEqual({ kind: 'merged' })
  expect([head(library), git(root, 'status', '-s')]).toEqual([head(own), ''])
  expect(read((await create()).root, 'lib/lib.txt')).toBe('by the agent')

  git(root, 'submodule', 'deinit', '-q', 'lib')
  const without = await create()
  expect([without.hasEmptySubmodules, git(without.root, 'status', '-s')]).toEqual([true, ''])
})
