import { createHash } from 'node:crypto'
import { mkdir, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { type Environment, keepVariables } from '../system/shell/variables'
import { withScratchFolder } from './git'
import { readText } from './runner'

const TIME_LIMIT_MS = 20_000
const RECORD = /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g
/** Nothing, and a submodule. */
const NOT_A_BLOB = ['000000', '160000']

export interface GitEntry {
  mode: string
  id: string
}

interface TreeChange {
  /** Relative to the top of the repository. */
  path: string
  before: GitEntry | null
  after: GitEntry | null
}

function toEntry(mode = '', id = ''): GitEntry | null {
  return NOT_A_BLOB.includes(mode) ? null : { mode, id }
}

/**
 * The files that differ between two commits. An empty `from` is no commit at all. Git runs in a private
 * directory that borrows only the objects, so it reads no configuration and is safe before trust.
 */
export function treeChanges(
  objects: string,
  from: string,
  to: string,
  environment: Environment,
): Promise<TreeChange[]> {
  const format = to.length === 64 ? 'sha256' : 'sha1'
  return withScratchFolder(async (folder) => {
    const extension =
      format === 'sha256' ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : ''
    await mkdir(path.join(folder, 'refs'))
    await writeFile(path.join(folder, 'HEAD'), 'ref: refs/heads/none\n')
    await writeFile(path.join(folder, 'config'), `[core]\nbare = true\n${extension}`)
    const variables = {
      GIT_DIR: folder,
      GIT_COMMON_DIR: folder,
      GIT_OBJECT_DIRECTORY: objects,
      GIT_CONFIG_NOSYSTEM: '1',
      HOME: folder,
      XDG_CONFIG_HOME: folder,
    }
    const start = from || createHash(format).update('tree 0\0').digest('hex')
    const args = ['diff-tree', '-r', '-z', '--raw', '--no-renames', '--no-abbrev', start, to]
    const plain = keepVariables(environment, (name) => !/^GIT_/i.test(name))
    const git = { folder, environment: async () => plain, variables, timeLimitMs: TIME_LIMIT_MS }
    const records = [...(await readText(git, args)).matchAll(RECORD)]
    return records.map(([, oldMode, newMode, oldId, newId, name = '']) => ({
      path: name,
      before: toEntry(oldMode, oldId),
      after: toEntry(newMode, newId),
    }))
  })
}
