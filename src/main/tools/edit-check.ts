import { messageOf } from '#contract/problems'
import type { Problem } from '#contract/results'
import type { StartProcess } from '../extensions/language-servers/language-server'
import type { LanguageServers } from '../extensions/language-servers/language-servers'
import { isInside, shownPath } from '../system/paths'
import { waitFor } from '../system/waiting'
import type { Clearance } from './clearance'
import { withRemarks } from './remarks'
import type { PreparedCall, ToolOutput } from './tool'

const WAIT_MS = { running: 4000, starting: 12_000 }
const MAX_PROBLEMS = 20
const MAX_RECENT = 100

export interface EditCheckOptions {
  root: string
  servers: LanguageServers
  start: StartProcess
}

function listed(heading: string, problems: readonly Problem[]): string {
  const lines = problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, line, column, severity, message }) => `${path}:${line}:${column} ${severity}: ${message}`)
  const more = problems.length - lines.length
  return [heading, ...lines, ...(more > 0 ? [`and ${more} more`] : [])].join('\n')
}

/** Adds to an edit's result what a language server says that it broke. It never fails the edit. */
export class EditCheck {
  readonly #options: EditCheckOptions
  /** What came after its own edit had stopped waiting. */
  readonly #late: string[] = []
  /** The files that were read or written, the latest last. */
  #recent: string[] = []

  constructor(options: EditCheckOptions) {
    this.#options = options
  }

  async after(
    { effects: [effect], proposal }: PreparedCall,
    output: ToolOutput,
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<ToolOutput> {
    const { root, servers, start } = this.#options
    const late = this.#late.splice(0)
    const { details, seen } = output
    if (seen && isInside(root, seen.path))
      this.#recent = [...this.#recent.filter((file) => file !== seen.path), seen.path].slice(-MAX_RECENT)
    const diff = proposal?.kind === 'edit' && proposal.diff.kind === 'text' ? proposal.diff : null
    if (effect?.kind !== 'write' || details?.kind !== 'edit' || typeof diff?.after !== 'string')
      return withRemarks(output, late)
    const server = await servers.serverFor(effect.path).catch(() => null)
    if (!server || server.hasGivenUp) return withRemarks(output, late)

    const { name } = server.settings
    const limitMs = WAIT_MS[server.isRunning ? 'running' : 'starting']
    const checking = server
      .check({ file: effect.path, before: diff.before, after: diff.after, recent: this.#recent }, start)
      .then((found) =>
        found
          .filter(({ path }) => !clearance.isHidden(path))
          .map((problem) => ({ ...problem, path: shownPath(root, problem.path) })),
      )
    if ((await waitFor(checking, limitMs, signal)) !== 'done') {
      const heading = `${name} has now checked your earlier edit of ${diff.path}, which introduced:`
      checking
        .then((found) => found.length > 0 && this.#late.push(listed(heading, found)))
        .catch(() => undefined)
      return withRemarks(output, [...late, `${name} has not finished checking this edit.`])
    }
    try {
      const problems = await checking
      if (problems.length === 0) return withRemarks(output, late)
      const shown = { ...output, details: { ...details, problems: problems.slice(0, MAX_PROBLEMS) } }
      return withRemarks(shown, [...late, listed(`${name} says that this edit introduced:`, problems)])
    } catch (error) {
      return withRemarks(output, [
        ...late,
        `The edit was made, but ${name} could not check it: ${messageOf(error)}`,
      ])
    }
  }
}
