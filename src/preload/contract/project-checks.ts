import { z } from 'zod'
import { command, project } from './command'

/** A command that Coppice offers as a check. It never runs until the user confirms it. */
export interface CheckSuggestion {
  command: string
  /** The project's file that it comes from. `null` for the command that an earlier merge was checked with. */
  file: string | null
  /** Chosen at first. The others repeat a recommended check, or are often slow. */
  isRecommended: boolean
}

export interface ProjectChecks {
  /** The `checks` setting. `null` until it is set, while an empty list means that the user wants none. */
  commands: string[] | null
  /** The organisation's policy or `--settings` sets the list, so it cannot be saved. */
  isFixed: boolean
  suggestions: CheckSuggestion[]
}

export const projectCheckCommands = {
  /** Reads the project's files, and runs nothing. */
  'checks.suggest': command(project).returns<ProjectChecks>(),
  /** Of the files as they are, to compare with `files` of a run. `null` where they cannot be listed. */
  'checks.fingerprint': command(project).returns<string | null>(),
  /** Sets `checks` in the local settings of the project and its worktrees. A `settings-changed` event follows. */
  'checks.save': command(project.extend({ commands: z.array(z.string()) })).returns<void>(),
}
