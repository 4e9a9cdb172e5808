import { command, session } from './command'
import type { Spending } from './cost'
import type { Effort } from './messages'
import type { Mode, SandboxStatus } from './permissions'

/** What `/status` and `/config` show. It never holds a key. */
export interface StatusView {
  version: string
  title: string
  sessionId: string
  folder: string
  branch: string | null
  /** The model, its provider and the provider's host are empty where none is set up. */
  model: string
  provider: string
  endpoint: string
  effort: Effort | null
  mode: Mode
  defaultMode: Mode
  sandbox: SandboxStatus
  /** In tokens. */
  context: { used: number; window: number | null }
  spending: Spending
  checks: readonly string[]
  servers: { name: string; isFailed: boolean }[]
  /** The files that exist, highest precedence first. */
  settingsFiles: string[]
}

/** The English catalogue and `coppice -p` share these. */
export const STATUS_LABELS = {
  version: 'Version',
  session: 'Session',
  sessionId: 'Session id',
  folder: 'Folder',
  branch: 'Branch',
  model: 'Model',
  provider: 'Provider',
  effort: 'Reasoning effort',
  mode: 'Mode',
  sandbox: 'Sandbox',
  context: 'Context',
  cost: 'Cost',
  checks: 'Checks',
  servers: 'MCP servers',
  settingsFiles: 'Settings files',
}
export type StatusField = keyof typeof STATUS_LABELS

export const statusCommands = { 'status.view': command(session).returns<StatusView>() }
