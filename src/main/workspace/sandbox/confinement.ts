import type { PathPattern } from '../../system/path-patterns'
import type { Scratch } from '../scratch/scratch-view'

/**
 * What one command may reach in the sandbox. The sandbox itself adds the workspace, a private `TMPDIR`,
 * package caches and git data, and hides credentials.
 */
export interface Confinement {
  /** Real paths of the added folders. */
  folders: readonly string[]
  allowWrite: readonly PathPattern[]
  denyWrite: readonly PathPattern[]
  denyRead: readonly PathPattern[]
  /** Beats `denyRead`, and the hiding of credentials. */
  allowRead: readonly PathPattern[]
  /** From `Read` deny rules, which nothing beats. */
  neverRead: readonly PathPattern[]
  network: 'network' | 'offline' | { allows(host: string): boolean }
  allowUnixSockets: readonly string[] | 'all'
  /**
   * The line was approved, and runs nothing but plain git commands that print no file's content. Files that
   * git tracks are then neither hidden nor read-only, apart from hooks and git's own configuration.
   */
  onlyGit?: boolean
  /** Only its temporary folder and the package caches can be written. */
  isReadOnly?: boolean
  /** With `isReadOnly`: the package caches are read-only too, and the user's other files are hidden. */
  isSealed?: boolean
  /** The session's scratch space. Without it, the program gets a temporary folder of its own. */
  scratch?: Scratch
}
