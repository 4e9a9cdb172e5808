import type { PathPattern } from '../system/fs/path-patterns'
import type { Scratch } from './scratch/scratch-view'

export interface HostFilter {
  allows(host: string): boolean
  /** Allowed names, among which `localhost:PORT` opens that port of this machine. */
  localHosts?(command: string): Promise<string[]>
  /** Decides on any other host, and may wait for the judge or the user. Gives the reason for refusing, or `null`. */
  decide?(host: string, signal: AbortSignal): Promise<string | null>
}

/** A copy of a project, in which a command runs in place of the project. */
export interface ProjectCopy {
  folder: string
  original: string
  /** Folders of Coppice's own that the copy refers to. */
  exposed: readonly string[]
  /**
   * Real paths to mount read-only, by where they go. With these, bubblewrap shows the copy at the original's path.
   * `null` where the copy is used at its own path.
   */
  mounts: ReadonlyMap<string, string> | null
}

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
  /** Overrides `denyRead`, and the hiding of credentials. */
  allowRead: readonly PathPattern[]
  /** From `Read` deny rules, which nothing overrides. */
  neverRead: readonly PathPattern[]
  /** For a line that searches folders: which of the secret files there it must not see. */
  hidesSecretFile?: (file: string) => boolean
  network: 'network' | 'offline' | HostFilter
  allowUnixSockets: readonly string[] | 'all'
  /**
   * The line was approved, and runs nothing but plain git commands that print no file's content. Files that
   * git tracks are then neither hidden nor read-only, and are checked afterwards.
   */
  onlyGit?: boolean
  /** The words of the git commands that the approved line shows, and the branches that it may push. */
  git?: { words: readonly string[]; pushes?: readonly string[] | 'any' }
  /** The branch that a worktree will be merged into, which its commands may not move. */
  baseBranch?: string
  /** The repository's own settings may name programs that run outside, such as the one that signs. */
  isTrusted?: boolean
  /** Only its temporary folder and the package caches can be written. */
  isReadOnly?: boolean
  /** With `isReadOnly`: the package caches are read-only too, and the user's other files are hidden. */
  isSealed?: boolean
  /** The session's scratch space. Without a scratch space, the program gets a temporary folder of its own. */
  scratch?: Scratch
  copy?: ProjectCopy
}
