import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { promisify } from 'node:util'
import { type Environment, keepVariables } from '../system/shell/variables'

const LIMITS = { timeout: 20_000, maxBuffer: 128 * 1024 * 1024, windowsHide: true }
const RECORD = /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g
/** Nothing, and a submodule. */
const NOT_A_BLOB = ['000000', '160000']

export interface GitEntry {
  mode: string
  id: string
}

export interface TreeChange {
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
export async function treeChanges(
  objects: string,
  from: string,
  to: string,
  environment: Environment,
): Promise<TreeChange[]> {
  const format = to.length === 64 ? 'sha256' : 'sha1'
  const folder = await mkdtemp(path.join(os.tmpdir(), 'coppice-git-'))
  try {
    const extension =
      format === 'sha256' ? 'repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n' : ''
    await mkdir(path.join(folder, 'refs'))
    await writeFile(path.join(folder, 'HEAD'), 'ref: refs/heads/none\n')
    await writeFile(path.join(folder, 'config'), `[core]\nbare = true\n${extension}`)
    const env = {
      ...keepVariables(environment, (name) => !/^GIT_/i.test(name)),
      GIT_DIR: folder,
      GIT_OBJECT_DIRECTORY: objects,
      GIT_CONFIG_NOSYSTEM: '1',
      HOME: folder,
      XDG_CONFIG_HOME: folder,
    }
    const start = from || createHash(format).update('tree 0\0').digest('hex')
    const args = ['diff-tree', '-r', '-z', '--raw', '--no-renames', '--no-abbrev', start, to]
    const { stdout } = await promisify(execFile)('git', args, { ...LIMITS, cwd: folder, env })
    return [...stdout.matchAll(RECORD)].map(([, oldMode, newMode, oldId, newId, name = '']) => ({
      path: name,
      before: toEntry(oldMode, oldId),
      after: toEntry(newMode, newId),
    }))
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
}
