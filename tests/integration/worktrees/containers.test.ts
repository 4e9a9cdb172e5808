import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, utimesSync } from 'node:fs'
import path from 'node:path'
import { expect, test, vi } from 'vitest'
import { findOrigin } from '../../../src/main/git/worktree-link'
import { startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { commit, head, read, startMerging } from '../../support/merging'
import { git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { GIT_SETTINGS, openWorktrees, refusal, worktreeProject } from '../../support/worktrees'

/** Acts as one side of a container, from which the other side's folders cannot be seen. */
async function onSide(side: 'inside' | 'outside', unseen: string[], work: () => Promise<void>) {
  vi.stubEnv('container', side === 'inside' ? 'podman' : undefined)
  for (const folder of unseen) renameSync(folder, `${folder}.unseen`)
  await work()
  for (const folder of unseen) renameSync(`${folder}.unseen`, folder)
  vi.stubEnv('container', undefined)
}

/** `git gc` prunes only worktrees that have not been used for three months. */
function cleanUp(top: string) {
  const folder = path.join(top, '.git/worktrees')
  for (const id of readdirSync(folder))
    for (const name of ['index', 'gitdir']) utimesSync(path.join(folder, id, name), 0, 0)
  git(top, 'gc', '-q', '--prune=now')
  git(top, 'worktree', 'prune')
}

test("neither side of a container prunes, lists or forgets the other's worktrees", async () => {
  const { top, home, ...outside } = worktreeProject()
  const boxHome = scratchFolder({ '.gitconfig': GIT_SETTINGS })
  const inside = openWorktrees(top, boxHome)
  const early = await outside.create({ name: 'early' })
  writeFiles(early.root, { 'staged.txt': 'only in the index\n' })
  git(early.root, 'add', '.')
  expect(git(top, 'worktree', 'list')).not.toContain('locked')

  let boxed = ''
  await onSide('inside', [home], async () => {
    boxed = (await inside.create({ name: 'boxed' })).root
    cleanUp(top)
    expect((await inside.worktrees.list()).worktrees.map(({ root }) => root)).toEqual([top, boxed])
    await expect(inside.worktrees.forget(early.root)).rejects.toMatchObject(refusal('worktree-missing'))
    await expect(inside.worktrees.recreate(early.root)).rejects.toMatchObject(refusal('worktree-missing'))
  })
  let late = ''
  await onSide('outside', [boxHome], async () => {
    late = (await outside.create({ name: 'late' })).root
    cleanUp(top)
    expect((await outside.worktrees.list()).worktrees.map(({ root }) => root)).toEqual([
      top,
      early.root,
      late,
    ])
  })
  await onSide('inside', [home], async () => cleanUp(top))

  expect(git(early.root, 'show', ':staged.txt')).toBe('only in the index\n')
  expect(git(late, 'branch', '--show-current')).toBe('coppice/late\n')
  expect(git(boxed, 'branch', '--show-current')).toBe('coppice/boxed\n')
})

test("in a shared repository, a side still archives and forgets its own worktrees, and the user's lock holds", async () => {
  const { top, worktrees, create, archived } = worktreeProject()
  const kept = await create({ name: 'kept' })
  git(top, 'worktree', 'lock', '--reason', 'on a USB drive', kept.root)
  vi.stubEnv('container', 'docker')
  const [one, gone] = [await create({ name: 'one' }), await create({ name: 'gone' })]

  await worktrees.restore((await archived(one.root)).id)
  expect(existsSync(path.join(top, '.git/worktrees/one/locked'))).toBe(true)
  rmSync(gone.root, { recursive: true })
  expect((await worktrees.list()).worktrees.find(({ name }) => name === 'gone')?.isMissing).toBe(true)
  await worktrees.forget(gone.root)
  await expect(worktrees.archive(kept.root)).rejects.toMatchObject(refusal('not-archivable', 'locked'))
})

test('a worktree that is mounted at another path is the base of those made in the container', async () => {
  const { root, home, model, worktree } = await startMerging()
  const feature = await worktree('feature')
  const mounted = path.join(scratchFolder(), 'workspace')
  // Only the worktree and the git directory are mounted.
  renameSync(feature, mounted)
  renameSync(root, `${root}.unseen`)
  mkdirSync(root)
  renameSync(`${root}.unseen/.git`, `${root}/.git`)
  rmSync(`${root}.unseen`, { recursive: true })
  vi.stubEnv('container', 'podman')
  const boxHome = scratchFolder({ '.gitconfig': read(home, '.gitconfig') })
  const { commands } = await startEngine({ root: mounted, home: boxHome, model })

  git(mounted, 'worktree', 'prune')
  const made = await openWorktrees(mounted, boxHome).create({ name: 'task' })
  expect((await commands['worktree.list']({ root: mounted })).worktrees).toMatchObject([
    { root: mounted, branch: 'feature' },
    { root: made.root, base: 'feature' },
  ])
  expect(await findOrigin(made.root)).toBe(mounted)
  commit(made.root, { 'new.txt': 'new\n' })
  const state = await commands['merge.state']({ root: made.root })
  const token = state.kind === 'preview' ? state.preview.token : expect.unreachable(state.kind)
  await commands['merge.run']({ root: made.root, token, goal: 'land', method: 'merge', message: 'The work' })
  expect(read(mounted, 'new.txt')).toBe('new\n')
  expect(read(root, '.git/worktrees/feature/gitdir')).toBe(`${feature}/.git\n`)

  // The files of main are outside, and moving the branch would leave them behind.
  const before = head(root, 'main')
  await commands['merge.setBase']({ root: made.root, base: 'main' })
  await expect(commands['merge.state']({ root: made.root })).rejects.toMatchObject(
    refusal('git-failed', 'other side of a container'),
  )
  expect(head(root, 'main')).toBe(before)
})
