import { access, rm, writeFile } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { WITHHELD } from '../protocol'
import type { RealGit } from './programs'

const MARK = '.git/coppice-scratch-copy'
const ADVICE = 'For a copy of another commit, run: git worktree add --detach /tmp/NAME COMMIT'

function isScratch(folder: string): boolean {
  return [os.tmpdir(), '/tmp'].some((top) => folder.startsWith(top + path.sep))
}

/**
 * Models add a worktree to try another commit. In the user's repository it would outlive the scratch space,
 * so they get a clone there that borrows the objects.
 */
export async function scratchWorktree(git: RealGit, [action, ...args]: readonly string[]): Promise<number> {
  const [spelled = '', commit = 'HEAD'] = args.filter((arg) => !arg.startsWith('-'))
  const folder = path.resolve(spelled)
  const isCopy = await access(path.join(folder, MARK)).then(
    () => true,
    () => false,
  )
  if (action === 'remove' && isCopy) return rm(folder, { recursive: true }).then(() => 0)
  if (action !== 'add' || !isScratch(folder) || args.some((arg) => /^(-[bB]|--orphan)/.test(arg))) {
    throw new Error(`${WITHHELD}Commands cannot add or remove the repository's worktrees. ${ADVICE}`)
  }
  const id = await git.read('rev-parse', '--verify', `${commit}^{commit}`)
  if (!id) throw new Error(`fatal: invalid reference: ${commit}`)
  const common = await git.directory('git-common-dir')
  const code = await git.run(['clone', '--quiet', '--shared', '--no-checkout', common, folder])
  if (code !== 0) return code
  await writeFile(path.join(folder, MARK), '')
  process.stderr.write(
    `${spelled} is a scratch clone with a detached HEAD. Commits made there do not reach the project.\n`,
  )
  return git.run(['-C', folder, '-c', 'advice.detachedHead=false', 'checkout', '--detach', id])
}
