import { fieldsOf } from './comparisons'
import type { Git } from './run'

/** One line a commit, newest first. Empty in a repository that has none. */
export async function recentCommits(git: Git, count: number, signal?: AbortSignal): Promise<string[]> {
  const args = ['log', '-z', '--no-show-signature', '--format=%h %s', `--max-count=${count}`]
  return fieldsOf(await git([...args, '--ignore-missing', 'HEAD', '--'], signal))
}
