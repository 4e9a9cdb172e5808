import { rm } from 'node:fs/promises'
import path from 'node:path'
import { type Git, GitError } from './git'
import { runGit, withSettings } from './runner'

/** Git's helper outlives a git that was stopped, for as long as its connection is open. */
const UNLESS_STALLED = withSettings('http.lowSpeedLimit=1', 'http.lowSpeedTime=120')

export interface Revision {
  address: string
  ref?: string
  /** A full commit id, which goes before `ref`. */
  sha?: string
}

/** Fills git's empty folder with the files of one commit, and leaves no repository there. */
export async function downloadFiles(git: Git, { address, ref, sha }: Revision): Promise<void> {
  const fetch = (...args: string[]): Promise<unknown> =>
    runGit(git, [...UNLESS_STALLED, 'fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...args])
  await runGit(git, ['init', '--quiet', '--template='])
  await runGit(git, ['remote', 'add', '--', 'origin', address])
  await fetch('--depth=1', '--', 'origin', sha ?? ref ?? 'HEAD').catch((error: unknown) => {
    // Some servers give a commit only as part of a branch's history.
    if (!sha || !(error instanceof GitError) || error.kind !== 'failed') throw error
    return fetch('--', 'origin', ...(ref ? [ref] : []))
  })
  // A shell script breaks where its line endings are converted.
  await runGit(git, [
    ...withSettings('core.autocrlf=false'),
    'checkout',
    '--quiet',
    '--detach',
    sha ?? 'FETCH_HEAD',
  ])
  await rm(path.join(git.folder, '.git'), { recursive: true, force: true, maxRetries: 3 })
}
