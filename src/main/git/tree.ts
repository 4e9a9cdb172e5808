import type { Git, GitBytes } from './run'

const MAX_COMMITS = 200

export interface TreeFile {
  mode: number
  id: string
  size: number
}

/** What a commit has at a path, which is relative to the folder that git runs in. */
export async function fileInCommit(git: Git, commit: string, path: string): Promise<TreeFile | null> {
  const output = await git(['ls-tree', '-z', '--long', commit, '--', `:(literal)${path}`])
  const [, mode, id, size] = /^(\d+) (?:blob|commit) (\w+) +(\S+)\t/.exec(output) ?? []
  return mode && id ? { mode: parseInt(mode, 8), id, size: Number(size) || 0 } : null
}

/** A file as a checkout would write it, so that its line endings and encoding match the one on disk. */
export function checkedOutBytes(git: GitBytes, commit: string, path: string): Promise<Buffer> {
  return git(['cat-file', '--filters', `${commit}:./${path}`])
}

/** When each file was last committed, in epoch milliseconds, for those committed after `since`. */
export async function commitTimes(git: Git, commit: string, since: number): Promise<Map<string, number>> {
  const limits = [`--since=${new Date(since).toISOString()}`, `--max-count=${MAX_COMMITS}`]
  const options = ['-z', '--format=/%ct', '--name-only', '--no-renames', '--relative', '--no-show-signature']
  const output = await git(['log', ...limits, ...options, commit, '--'])

  const times = new Map<string, number>()
  let time = 0
  // No relative path starts with a slash, which is what tells a commit's time from its files.
  for (const field of output.split('\0').map((text) => text.replace(/^\n/, ''))) {
    if (field.startsWith('/')) time = Number(field.slice(1)) * 1000
    else if (field && !times.has(field)) times.set(field, time)
  }
  return times
}
