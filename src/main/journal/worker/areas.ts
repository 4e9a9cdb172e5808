import path from 'node:path'
import type { Gap } from '#contract/journal'
import type { Repository } from './repository'
import { findChild, type TreeNode } from './tree'

/**
 * `workspace`: the project or an added folder. `ignored`: an ignored folder or a large file in one of those.
 * `build`: an ignored folder of build output. `named`: a path that the command line changes.
 */
export type AreaKind = 'workspace' | 'ignored' | 'build' | 'named'

/** A folder or file that is scanned separately, with its own limits. An area may lie in another area. */
export interface Area {
  kind: AreaKind
  tree: TreeNode | undefined
  repositories: Repository[]
  /** Why there is no tree, though something may be there. */
  failure?: Gap
  /** The area was scanned only because an earlier snapshot had the area. */
  isCarried?: boolean
}

export interface Scan {
  /** By absolute path. */
  areas: Map<string, Area>
  /** The command can change nothing but the named paths. */
  isComplete: boolean
  /** The folder of large-file backups. Saved scans store this name. */
  held?: string
}

/** The path of the innermost area that contains `at`. */
export function innermost(areas: { has(at: string): boolean }, at: string): string | undefined {
  for (let top = at; ; top = path.dirname(top)) {
    if (areas.has(top)) return top
    if (top === path.dirname(top)) return undefined
  }
}

export function nodeAt(areas: ReadonlyMap<string, Area>, at: string): TreeNode | undefined {
  const top = innermost({ has: (one) => areas.has(one) && !areas.get(one)?.failure }, at)
  if (top === undefined) return undefined
  const names = at.slice(top.length).split(path.sep).filter(Boolean)
  return names.reduce(findChild, areas.get(top)?.tree)
}
