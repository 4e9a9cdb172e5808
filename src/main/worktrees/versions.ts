import path from 'node:path'
import { asRecords, type GitAt, recordsOf } from '../git/worktree-run'
import { inScratch } from './files'

/** By path, a file's mode and object id. One that is not there has no entry. */
export type Versions = Map<string, string>

function versionsIn(listing: Buffer): Versions {
  return new Map(
    recordsOf(listing).map((entry) => {
      const [, mode, id, file = ''] = /^(\d+) (?:blob |commit )?(\w+)(?: \d)?\t(.*)$/s.exec(entry) ?? []
      return [file, `${mode} ${id}`]
    }),
  )
}

export async function versionsAt(git: GitAt, top: string, tree: string): Promise<Versions> {
  return versionsIn(await git(top, ['ls-tree', '-r', '-z', tree]))
}

export async function stagedVersions(git: GitAt, top: string): Promise<Versions> {
  return versionsIn(await git(top, ['ls-files', '-z', '--stage']))
}

/** As git would stage them. It writes no object, and leaves the index alone. */
export function versionsOnDisk(git: GitAt, top: string, files: readonly string[]): Promise<Versions> {
  return inScratch(async (scratch) => {
    const variables = { GIT_INDEX_FILE: path.join(scratch, 'index') }
    const settings = ['-c', 'core.splitIndex=false', '-c', 'core.safecrlf=false']
    const update = ['update-index', '--add', '--remove', '--replace', '--info-only', '-z', '--stdin']
    // The modes come from HEAD where the file system has none.
    await git(top, [...settings, 'read-tree', 'HEAD'], { variables })
    await git(top, [...settings, ...update], { variables, input: asRecords(files) })
    return versionsIn(await git(top, ['ls-files', '-z', '--stage'], { variables }))
  })
}
