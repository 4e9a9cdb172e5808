import { spawnSync } from 'node:child_process'
import path from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { buildHosts, killAt, runIn } from '../../faults/harness'
import { scratchFolder } from '../../support/folder'
import { makeFolder, removeFolder } from '../../support/scratch'

/** Gives a mount space, and takes away root's right to pass over permissions. */
const CONFINED = ['unshare', '--map-root-user', '--mount', 'setpriv', '--bounding-set=-dac_override']
const canMount = spawnSync(CONFINED[0]!, [...CONFINED.slice(1), 'true']).status === 0

describe.runIf(process.platform === 'linux')('faults', { tags: 'slow' }, () => {
  const built = makeFolder()
  beforeAll(() => buildHosts(built))
  afterAll(() => removeFolder(built))

  // `npm run faults` draws from all points. These are one for each way to go wrong.
  test.each([
    ['writes', 'amid writeFile disk/project/new/deep/.coppice-*.tmp #1'],
    ['writes', 'amid writeFile disk/project/linked.txt #1'],
    ['saves', 'before rename disk/project/.costrict/settings.local.json #1'],
    ['commands', 'amid appendFile home/.costrict/projects/*/*.coppice.jsonl #9'],
    ['unconfined commands', 'before link disk/project/beside-job.txt #1'],
    ['undo to finish', 'before truncate disk/project/linked.txt #1'],
    ['undo to take back', 'before link disk/project/gone/two.txt #1'],
    ['merge', 'while running git reset #1'],
    ['rebase with a conflict', 'while running git rebase #2'],
    ['rebase with a conflict', 'while running git merge #1'],
    ['squash that fails its check', 'amid copyFile disk/work/src/.coppice-*.tmp #1'],
  ])('nothing is lost in %s by a kill %s', async (scenario, point) => {
    expect(await killAt(built, { scenario, point })).toEqual({ isReached: true, fault: '' })
  })

  test.runIf(canMount).each(['turns and saves', 'undos', 'merges'])(
    'a full or read-only disk is named and damages nothing in %s',
    async (name) => {
      const folder = scratchFolder()
      const program = [process.execPath, path.join(built, 'disks.mjs'), folder, name]
      expect((await runIn(folder, [...CONFINED, ...program])).complaint).toBe('')
    },
  )
})
