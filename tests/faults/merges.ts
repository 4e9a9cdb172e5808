import assert from 'node:assert/strict'
import { readFileSync, rmSync } from 'node:fs'
import path from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { Method } from '#contract/merging'
import { commitAll, git } from '../support/repository'
import { writeFiles } from '../support/scratch'
import { type App, type Places, type Scenario, treeOf, version } from './world'

interface Merge {
  method: Method
  hasConflict?: boolean
  failsCheck?: boolean
  isAborted?: boolean
}

const LANDED = {
  'base.txt': version('base'),
  'committed.txt': version('committed'),
  'staged.txt': version('staged'),
  'src/edited.txt': version('edited'),
  'src/new.txt': version('new'),
}
/** A rebase stops at each in turn. */
const RIVALS = { 'committed.txt': version('rival'), 'src/edited.txt': version('rival') }

/** A worktree with every kind of work, a base that has moved on, and beside it a file that was taken along. */
export function arrangeMerge({ home, root, worktree }: Places, hasConflict = false) {
  writeFiles(home, { '.gitconfig': '[user]\nname = Mei\nemail = mei@example.com\n' })
  const names = ['base.txt', 'committed.txt', 'staged.txt', 'src/edited.txt', 'deleted.txt']
  writeFiles(root, Object.fromEntries(names.map((name) => [name, version('old')])))
  commitAll(root)
  git(root, 'worktree', 'add', '-q', '-b', 'work', worktree)
  writeFiles(root, { 'base.txt': version('base'), ...(hasConflict && RIVALS) })
  git(root, 'commit', '-qam', 'Move on')
  writeFiles(root, { 'src/new.txt': version('new') })
  writeFiles(worktree, { 'committed.txt': version('committed') })
  git(worktree, 'commit', '-qam', 'Begin')
  writeFiles(worktree, { ...LANDED, 'base.txt': version('old') })
  git(worktree, 'add', 'staged.txt')
  rmSync(path.join(worktree, 'deleted.txt'))
}

/** All that a user could notice about both checkouts. */
export function checkoutsOf({ root, worktree }: Places) {
  return [root, worktree].map((top) => ({
    files: treeOf(top),
    status: git(top, '--no-optional-locks', 'status', '--porcelain=v2', '--branch', '-uall'),
  }))
}

export async function stateOf({ commands, root, worktree }: App) {
  await commands['worktree.list']({ root })
  return commands['merge.state']({ root: worktree })
}

/** Goes from wherever the merge stands to its end, and settles conflicts for the worktree. */
export async function land(app: App, method: Method, check = 'true', stopsAtConflicts = false) {
  const { commands, worktree: root } = app
  for (;;) {
    const state = await stateOf(app)
    if (state.kind === 'conflicts') {
      for (const conflict of state.resolution.conflicts)
        await commands['merge.chooseSide']({ root, path: conflict.path, side: 'own' })
      await commands['merge.finish']({ root })
      continue
    }
    assert(state.kind === 'preview', `the merge is ${state.kind}`)
    const request = { token: state.preview.token, message: 'The work', replacesOriginals: true }
    const outcome = await commands['merge.run']({ root, goal: 'land', method, check, ...request })
    if (outcome.kind !== 'conflicts' || stopsAtConflicts) return outcome
  }
}

export async function abort({ commands, worktree: root }: App) {
  const asked = await commands['merge.abort']({ root })
  if (asked.kind === 'would-discard') await commands['merge.abort']({ root, discard: asked.files })
}

export function assertLanded(places: Places) {
  const files = Object.entries(LANDED).map(([name, text]) => [name, `644\n${text}`])
  for (const checkout of checkoutsOf(places)) {
    assert.deepEqual(checkout.files, { src: 'folder', ...Object.fromEntries(files) }, 'other files landed')
    assert.doesNotMatch(checkout.status, /^[^#]/m)
  }
}

const isIn = (top: string, commit: string, branch: string) =>
  git(top, 'rev-list', `${branch}..${commit}`) === ''

function mergeOf({ method, hasConflict, failsCheck, isAborted }: Merge): Scenario {
  return {
    arrange(places) {
      arrangeMerge(places, hasConflict)
      writeFiles(places.folder, { checkouts: JSON.stringify(checkoutsOf(places)) })
    },
    async prepare(app) {
      if (isAborted) assert.equal((await land(app, method, '', true)).kind, 'conflicts')
    },
    async play(app) {
      if (isAborted) return abort(app)
      const { kind } = await land(app, method, failsCheck ? 'false' : 'true')
      assert.equal(kind, failsCheck ? 'check-failed' : 'merged')
    },
    async recover(app) {
      const before = JSON.parse(readFileSync(path.join(app.folder, 'checkouts'), 'utf8'))
      const { kind } = await stateOf(app)
      if (kind === 'conflicts' && !isAborted) await land(app, method)
      else if (kind !== 'preview') await abort(app)
      if (isIn(app.root, 'work', 'main')) return assertLanded(app)

      // Finishing a resolution ends one merge, and landing is another.
      const isResolved = hasConflict && isIn(app.root, 'main', 'work')
      const now = checkoutsOf(app)
      assert.deepEqual(now[0], before[0], 'the project folder was not put back')
      assert(isResolved || isDeepStrictEqual(now, before), `the worktree was not put back\n${now[1]!.status}`)
      assert.equal((await land(app, method)).kind, 'merged')
      assertLanded(app)
    },
  }
}

export const MERGES = {
  merge: mergeOf({ method: 'merge' }),
  rebase: mergeOf({ method: 'rebase' }),
  'merge with a conflict': mergeOf({ method: 'merge', hasConflict: true }),
  'rebase with a conflict': mergeOf({ method: 'rebase', hasConflict: true }),
  'aborted rebase': mergeOf({ method: 'rebase', hasConflict: true, isAborted: true }),
  'squash that fails its check': mergeOf({ method: 'squash', failsCheck: true }),
}
