import { z } from 'zod'
import { bytes, command, project, session } from './command'
import type { ExtensionProblem } from './extensions'
import type { Mode, SettingsProblem, TrustItem } from './permissions'
import type { Setup, Worktree } from './worktrees'

/** The parts of a project's settings that decide what a run has to ignore. */
export interface RunSettings {
  isTrusted: boolean
  untrusted: TrustItem[]
  problems: SettingsProblem[]
  managedRulesOnly: boolean
  disabledModes: readonly Mode[]
  defaultMode: Mode
}

/** What a session would work with, and without. */
export interface SessionDetails {
  /** The id that the session's model or alias resolves to. */
  model: string
  /** `isHidden`: a rule denies the whole tool, so the model is not offered it. */
  tools: { name: string; isHidden: boolean }[]
  extensionProblems: ExtensionProblem[]
  failedServers: { name: string; failure: string }[]
  /** The session's log file, if this process was the first to find damage in it. */
  damagedLog: string | null
}

/** What a client without a window, such as `coppice -p`, needs before a turn. */
export const printCommands = {
  'project.settings': command(project).returns<RunSettings>(),
  /** Decodes bytes as the project's files are decoded. Returns `null` for bytes that are not text. */
  'project.decodeText': command(project.extend({ bytes })).returns<{
    text: string
    encoding: string
    lossless: boolean
  } | null>(),
  /** With `connect`, first connects the MCP servers, so that their tools are listed. */
  'project.describeSession': command(session.extend({ connect: z.boolean() })).returns<SessionDetails>(),
  /** Unlike `worktree.list`, this opens no other worktree. */
  'worktree.find': command(project).returns<Worktree | null>(),
  'worktree.waitForSetup': command(project).returns<Setup | null>(),
}
