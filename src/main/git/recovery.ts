// The git commands that find out what a command did to refs and objects, and that repair the damage.
import { type Git, unlessGitFails } from './git'
import { readLine, readText, runGit, withSettings } from './runner'

/** The object id of each ref that matches. Symbolic refs are left out. */
export async function listDirectRefs(
  git: Git,
  patterns: readonly string[] = [],
): Promise<Map<string, string>> {
  const format = '--format=%(refname) %(objectname)%(symref)'
  const listing = await readText(git, ['for-each-ref', format, ...patterns])
  return new Map([...listing.matchAll(/^([^ \n]+) ([0-9a-f]+)$/gm)].map(([, ref = '', id = '']) => [ref, id]))
}

/** The object ids that the matching refs point at. Empty where git fails. */
export async function listRefTips(git: Git, patterns: readonly string[] = []): Promise<string[]> {
  const listing = await unlessGitFails(readText(git, ['for-each-ref', '--format=%(objectname)', ...patterns]))
  return listing?.split('\n').filter(Boolean) ?? []
}

/** Sets the ref itself, even if a command has made it a symbolic ref. */
export async function overwriteRef(git: Git, ref: string, id: string, message?: string): Promise<void> {
  await runGit(git, ['update-ref', '--no-deref', ...(message ? ['-m', message] : []), ref, id])
}

/** Adds a commit to the reflog of `ref`, so that git does not prune the commit. */
export async function keepInReflog(git: Git, ref: string, id: string, message: string): Promise<void> {
  const identity = withSettings('user.name=Coppice', 'user.email=coppice@coppice.invalid')
  const options = ['--no-deref', '--create-reflog', '-m', message]
  await runGit(git, [...identity, 'update-ref', ...options, ref, `${id}^{commit}`])
}

/** Gives the commit of `id` if no ref reaches it. With `withReflogs`, no reflog may reach it either. */
export async function findUnreachableCommit(
  git: Git,
  id: string,
  withReflogs: boolean,
): Promise<string | null> {
  const others = withReflogs ? ['--all', '--reflog'] : ['--all']
  const args = ['rev-list', '--max-count=1', `${id}^{commit}`, '--not', ...others]
  return (await unlessGitFails(readLine(git, args))) || null
}

export async function isObjectStored(git: Git, id: string): Promise<boolean> {
  return (await unlessGitFails(runGit(git, ['cat-file', '-e', id]))) !== null
}

/** Whether the repository has every object that its refs, its index and `tips` need. */
export async function hasAllObjects(git: Git, tips: readonly string[]): Promise<boolean> {
  const options = ['--quiet', '--objects', '--missing=allow-promisor', '--all', '--indexed-objects']
  const input = [...new Set(tips)].map((id) => `${id}\n`).join('')
  return (await unlessGitFails(runGit(git, ['rev-list', ...options, '--stdin'], { input }))) !== null
}

/** The ids that a file has in these commits. `null` stands for a commit that lacks the file. */
export async function listFileVersions(
  git: Git,
  commits: readonly string[],
  file: string,
): Promise<(string | null)[]> {
  // A line break in the name would start another query.
  if (file.includes('\n')) return []
  const input = commits.map((commit) => `${commit}:${file}\n`).join('')
  const args = ['--no-replace-objects', 'cat-file', '--batch-check=%(objectname)']
  const answers = await readText(git, args, { input })
  return [...new Set(answers.split('\n'))]
    .filter((answer) => /^[0-9a-f]+$| missing$/.test(answer))
    .map((answer) => (answer.endsWith(' missing') ? null : answer))
}
