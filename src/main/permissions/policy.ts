import type { Concern, DenyReason, Mode, Rule } from '#contract/permissions'

/** All that a decision depends on. Paths are absolute and real. */
export interface Policy {
  mode: Mode
  root: string
  /** From a linked worktree, the top of the repository's own checkout. */
  mainCheckout?: string | null
  /** Added folders, which count as the workspace too. */
  folders: readonly string[]
  /** Folders outside the workspace that may be read unasked: the session's own saved output. */
  readable: readonly string[]
  /** Where the file tools may keep notes, and where other programs keep theirs. Absent while memory is off. */
  memory?: { folder: string; inherited: readonly string[] }
  /** The session's scratch space, and the disk as a call sees it: in the sandbox, `/tmp` is that space. */
  scratch?: { folder: string; disk(command: string, isSandboxed: boolean): Disk }
  userHome: string
  storageHome: string
  rules: readonly Rule[]
  /** A settings file cannot be read, so its deny rules are unknown. */
  isBroken: boolean
  /** Before trust, even `git status` can run a program that the repository names. */
  isTrusted: boolean
  isUnattended: boolean
  /** Only a POSIX shell's lines can be parsed. */
  isPosixShell: boolean
  sandbox: {
    /** `required`: there is no sandbox, and the settings forbid running without one. */
    state: 'on' | 'off' | 'required'
    autoAllow: boolean
    excludedCommands: readonly string[]
    allowUnsandboxed: boolean
  }
}

/** What a decision has to know about the disk. The layer itself does no I/O. */
export interface Disk {
  /** Where an absolute path leads, or would lead if it were created. */
  realPath(target: string): Promise<string>
  /** The names in a folder, or `null` for anything else. */
  list(folder: string): Promise<string[] | null>
  /** The text of a file that is small enough to be a key. Empty for any other file, and `null` where there is none. */
  smallText?(file: string): Promise<string | null>
  isScratch?(target: string): Promise<boolean>
}

/**
 * Where an approved command runs. In the sandbox it has the whole network, only the allowed hosts, or none. Other
 * calls are `outside`, and so is every command where there is no sandbox.
 */
export type Placement = 'outside' | 'network' | 'domains' | 'offline'

/** How much of the shell's carried state a command gets. */
export interface ShellGrant {
  /** The variables that the command gets. Without the list, it gets every variable and function. */
  variables?: string[]
  /** Further variables that the line may expand, and that its programs do not get. */
  shown?: string[]
  /** The programs that must not be replaced, since they were allowed for their known behaviour. */
  pinned: string[]
}

/** The words of the git commands that a line shows, and the branches that it may push. */
export interface GitWork {
  words: string[]
  pushes?: string[] | 'any'
}

export interface Placed {
  shell?: ShellGrant
  placement: Placement
  /** The command's arguments are unknown, so it sees only the workspace and the system, and can change neither. */
  isSealed?: true
  /** No user or rule approved the command: it only reads, or the mode or the sandbox allows it. It gets no secrets. */
  isUnapproved?: true
  /** The command searches folders, so the sandbox has to hide the secret files in them. */
  hidesSecretFiles?: true
  /** The line has only plain git commands, and the user, a rule or the judge approved it. */
  onlyGit?: true
  git?: GitWork
}

export type Decision =
  | ({ verdict: 'allow' } & Placed)
  /** `judge`: auto mode decides. `rules` would allow this call from now on, or is empty. */
  | ({ verdict: 'ask' | 'judge'; concerns: Concern[]; rules: string[] } & Placed)
  /** Under `dontAsk`, `concerns` are the reasons why the call would have needed approval. */
  | { verdict: 'deny'; concerns: (Concern | Concern<DenyReason>)[] }
