import type { Scope } from './permissions'

/** Where a skill, agent, hook or server is defined. */
export interface Origin {
  scope: Exclude<Scope, 'session'> | 'plugin' | 'built-in'
  /** Absolute. `null` for the flags and for what is built in. */
  file: string | null
  /** The name of the plugin that brings it. */
  plugin?: string
}

/** Why an extension, or a part of one, is not in use. */
export interface ExtensionProblem {
  file: string
  /**
   * `detail` is the system's or the parser's words for `unreadable` and `syntax`, and otherwise the name of a
   * field. `untrusted` with no detail is about the whole file.
   */
  kind: 'unreadable' | 'syntax' | 'missing' | 'value' | 'unsupported' | 'untrusted'
  detail: string
}
