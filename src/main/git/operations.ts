import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'

const MARKS = [
  'MERGE_HEAD',
  'CHERRY_PICK_HEAD',
  'REVERT_HEAD',
  'BISECT_LOG',
  'rebase-merge',
  'rebase-apply',
  'sequencer',
]

/** Whether a merge, a rebase or the like is under way in a git directory. */
export async function isMidOperation(directory: string): Promise<boolean> {
  const marks = await Promise.all(MARKS.map((name) => unlessMissing(lstat(path.join(directory, name)))))
  return marks.some(Boolean)
}
