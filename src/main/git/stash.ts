import type { Git } from './git'
import { readRecords, readText } from './runner'

/** The commits of the stashes made since a time, in epoch milliseconds. */
export async function listStashesSince(git: Git, since: number): Promise<string[]> {
  const output = await readText(git, ['stash', 'list', '--format=%H %ct'])
  return [...output.matchAll(/^(\w+) (\d+)$/gm)].flatMap(([, commit = '', seconds]) =>
    Number(seconds) >= Math.floor(since / 1000) ? commit : [],
  )
}

/** Relative to the top, untracked files included. */
export function listStashedFiles(git: Git, stash: string): Promise<string[]> {
  return readRecords(git, [
    'stash',
    'show',
    '--name-only',
    '-z',
    '--no-renames',
    '--include-untracked',
    stash,
  ])
}
