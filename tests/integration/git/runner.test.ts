import path from 'node:path'
import { expect, test } from 'vitest'
import { commitTree } from '../../../src/main/git/commit'
import type { Git } from '../../../src/main/git/git'
import { commitMerge } from '../../../src/main/git/merge'
import { downloadFiles } from '../../../src/main/git/download'
import { readGitVersion } from '../../../src/main/git/version'
import { flushLog, readLogEnd, startLog } from '../../../src/main/system/log'
import { scratchFolder } from '../../support/folder'
import { commitAll } from '../../support/repository'
import { cleanEnvironment } from '../../support/scratch'
import { GIT_SETTINGS } from '../../support/worktrees'

function openRepository(): Git {
  const folder = scratchFolder({ '.gitconfig': GIT_SETTINGS })
  commitAll(folder)
  return { folder, environment: async () => cleanEnvironment(folder) }
}

test('each cause of a failure has a kind of its own', async () => {
  const git = openRepository()
  const failure = (change: Partial<Git>) => expect(readGitVersion({ ...git, ...change })).rejects
  for (const folder of [path.join(git.folder, '已删除'), path.join(git.folder, '.gitconfig')])
    await failure({ folder }).toMatchObject({
      kind: 'folder-missing',
      message: expect.stringContaining(folder),
    })
  await failure({ environment: async () => ({ PATH: git.folder }) }).toMatchObject({ kind: 'not-installed' })
  await failure({ signal: AbortSignal.abort() }).toMatchObject({ kind: 'stopped' })
  await expect(commitTree(git, 'no-such-tree', [], 'Work')).rejects.toMatchObject({
    kind: 'failed',
    message: expect.stringContaining('no-such-tree'),
  })
})

test('the log has each call with its exit code and time, and no message or address', async () => {
  const git = openRepository()
  startLog(scratchFolder())
  await commitTree(git, 'HEAD^{tree}', ['HEAD'], 'A s3cret message')
  await expect(commitMerge(git, '--s3cret message')).rejects.toMatchObject({ kind: 'failed' })
  await expect(downloadFiles(git, { address: 'file://mei:s3cret@/none' })).rejects.toMatchObject({
    kind: 'failed',
  })

  await flushLog()
  const log = await readLogEnd(10_000)
  expect(log).toMatch(/git commit-tree -p in .*: exit code 0, \d+ ms/)
  expect(log).toMatch(/git commit --message in .*: exit code 1, \d+ ms/)
  expect(log).not.toContain('s3cret')
})
