import fs, { mkdirSync } from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import path from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { until } from '../../support/engine'
import { commitAll, git } from '../../support/repository'
import { startReview } from '../../support/review'
import { writeFiles } from '../../support/scratch'

const watchCount = () => process.getActiveResourcesInfo().filter((name) => name === 'FSEventWrap').length

async function startWatching(
  files: Record<string, string>,
  screen: { files?: string[]; repository?: boolean },
) {
  const started = await startReview(files)
  const { root, commands, events } = started
  commitAll(root)
  const reports = () => events.filter((event) => event.type === 'files-changed')
  const reportAfter = async (change: () => unknown) => {
    const count = reports().length
    await change()
    return until(() => reports()[count])
  }
  await until(() => watchCount() === 0)
  const first = await reportAfter(() =>
    commands['files.watch']({ root, files: [], folders: [], repository: false, ...screen }),
  )
  return { ...started, first, reportAfter }
}

test('edits, new files and commits are reported, and ignored folders are never registered', async () => {
  const files: Record<string, string> = { '.gitignore': 'dist\n', 'src/a.ts': 'a\n' }
  for (let index = 0; index < 30; index++)
    files[`node_modules/p${index}/i.js`] = files[`dist/d${index}/i.js`] = ''
  const { root, engine, first, reportAfter } = await startWatching(files, { repository: true })
  expect(first.isComplete).toBe(true)
  expect(watchCount()).toBeLessThan(10)

  await reportAfter(() => writeFiles(root, { 'src/a.ts': 'b\n' }))
  await reportAfter(() => git(root, 'commit', '-qam', 'Outside'))
  const watched = watchCount()
  await reportAfter(() => mkdirSync(path.join(root, 'src/new')))
  await until(() => watchCount() > watched)
  await reportAfter(() => writeFiles(root, { 'src/new/b.ts': 'b\n' }))

  await engine.projects.close(root)
  await until(() => watchCount() === 0)
})

test('a project with too many folders is watched in part, the shown files first, and says so', async () => {
  const files = Object.fromEntries(Array.from({ length: 400 }, (_, index) => [`f${index}/a.txt`, 'a\n']))
  const { root, commands, first, reportAfter } = await startWatching(files, {
    files: ['f99/a.txt'],
    repository: true,
  })
  expect(first.isComplete).toBe(false)
  expect(watchCount()).toBeLessThan(310)
  await reportAfter(() => writeFiles(root, { 'f99/a.txt': 'b\n' }))

  await commands['files.unwatch']({ root })
  await until(() => watchCount() === 0)
})

test('a system with no watches left is reported, and the list still works', async () => {
  const refusing = vi.spyOn(fs, 'watch').mockImplementation(() => {
    throw Object.assign(new Error('System limit for number of file watchers reached'), { code: 'ENOSPC' })
  })
  syncBuiltinESMExports()
  onTestFinished(() => {
    refusing.mockRestore()
    syncBuiltinESMExports()
  })
  const { root, first, summary } = await startWatching({ 'a.txt': 'a\n' }, { repository: true })
  expect(first.isComplete).toBe(false)
  writeFiles(root, { 'a.txt': 'b\n' })
  expect(await summary({ kind: 'uncommitted' })).toEqual(['modified a.txt +1 -1 you'])
})
