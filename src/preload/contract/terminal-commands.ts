import { z } from 'zod'
import { command, project } from './command'

/** For each worktree. */
export const MAX_TERMINALS = 6
export const SCROLLBACK_LINES = 5000
export const MAX_INPUT_CHARACTERS = 1_000_000
export const MAX_SELECTION_CHARACTERS = 200_000
export const MAX_COLUMNS = 1000
export const MAX_ROWS = 500

const terminalSizeSchema = z.object({
  cols: z.number().int().min(2).max(MAX_COLUMNS),
  rows: z.number().int().min(1).max(MAX_ROWS),
})
export type TerminalSize = z.infer<typeof terminalSizeSchema>

export interface TerminalSummary {
  id: string
  /** The lowest that was free when it was opened. */
  number: number
  /** Such as `zsh`. */
  shell: string
  /** How often its shell has been started. After each start, show it again. */
  starts: number
  /** `null` while the shell runs. It has no code when a signal ended it. */
  exit: { code: number | null } | null
}

export type TerminalEvent =
  | { type: 'terminals-changed'; root: string; terminals: TerminalSummary[] }
  /** A view's first output draws the screen and the scrollback as they are. */
  | { type: 'terminal-output'; view: string; data: string }

const terminal = project.extend({ id: z.uuid() })
/** One showing of a terminal, named by the page, so that what is late for an earlier one does no harm. */
const view = terminal.extend({ view: z.uuid() })

export const terminalCommands = {
  'terminal.list': command(project).returns<TerminalSummary[]>(),
  'terminal.open': command(project).returns<TerminalSummary>(),
  /** Starts the shell again, if it has exited. */
  'terminal.restart': command(terminal).returns<void>(),
  /** Ends the shell and all that it started. */
  'terminal.close': command(terminal).returns<void>(),
  /** Starts `terminal-output` events, in place of this client's earlier view of the terminal. */
  'terminal.show': command(view.extend({ size: terminalSizeSchema })).returns<void>(),
  'terminal.hide': command(view).returns<void>(),
  /** Output that has been drawn. A program is held back while too much has not been. */
  'terminal.acknowledge': command(view.extend({ characters: z.number().int().min(0) })).returns<void>(),
  'terminal.resize': command(terminal.extend({ size: terminalSizeSchema })).returns<void>(),
  /** With `isBinary` each character is one byte, as in old mouse reports. */
  'terminal.write': command(
    terminal.extend({ data: z.string().max(MAX_INPUT_CHARACTERS), isBinary: z.boolean().optional() }),
  ).returns<void>(),
  /** Selected output as a block for the message box. */
  'terminal.quote': command(
    project.extend({ text: z.string().max(MAX_SELECTION_CHARACTERS) }),
  ).returns<string>(),
}
