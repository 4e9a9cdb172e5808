/** What earlier commands have left in the shell. */
export interface CarriedState {
  /** `null` stands for a variable that was unset. */
  variables: ReadonlyMap<string, string | null>
  functions: readonly string[]
  originalSearchPath: string
}

/** What a call would do. `path` and `cwd` are absolute and real. `link` is the absolute path as it was spelled. */
export type Effect =
  | { kind: 'read'; path: string; link?: string }
  | { kind: 'write'; path: string; link?: string }
  /** `inputTo` is the command of the running job that the text is typed into. */
  | {
      kind: 'command'
      command: string
      cwd: string
      leavesSandbox?: boolean
      state?: CarriedState
      inputTo?: string
    }
  /** Undoes recorded changes. Undo locks and journals its own writes. */
  | { kind: 'undo' }
  | { kind: 'domain'; host: string }
  | { kind: 'search' }
  /** Clicks or types in a page that is already approved. Only plan mode denies this. */
  | { kind: 'page-input' }
  /** `isHarmless`: the skill grants nothing and brings no hooks, or the user has typed its name. */
  | { kind: 'skill'; name: string; args: string; isHarmless?: boolean }
  /** `isIsolated`: the subagent gets a new worktree, which runs the project's set-up command. */
  | { kind: 'agent'; type: string; isIsolated?: boolean }
  /** A call with unknown effects, such as an MCP tool's. It counts as a change. */
  | { kind: 'opaque' }

export interface DescribedCall {
  tool: string
  input: Record<string, unknown>
  effects: readonly Effect[]
}
