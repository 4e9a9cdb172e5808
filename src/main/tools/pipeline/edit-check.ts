import { errorMessage } from '#contract/errors'
import type { Problem } from '#contract/results'
import type { StartProcess } from '../../extensions/language-servers/language-server'
import type { LanguageServers } from '../../extensions/language-servers/language-servers'
import { isInside, shownPath } from '../../system/fs/paths'
import { waitFor } from '../../system/waiting'
import { logged } from '../../system/log'
import type { Clearance } from './clearance'
import { type PlannedChange, type ToolOutput, withRemarks } from './tool'

const WAIT_MS = { running: 4000, starting: 12_000 }
const MAX_PROBLEMS = 20
const MAX_RECENT = 100

export interface EditCheckOptions {
  root: string
  servers: LanguageServers
  start: StartProcess
}

function formatProblems(heading: string, problems: readonly Problem[]): string {
  const lines = problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, line, column, severity, message }) => `${path}:${line}:${column} ${severity}: ${message}`)
  const more = problems.length - lines.length
  return [heading, ...lines, ...(more > 0 ? [`and ${more} more`] : [])].join('\n')
}

/** Adds the problems that an edit introduced, according to a language server, to its result. Never fails the edit. */
export class EditCheck {
  /** Reports that arrived after their edit had stopped waiting. */
  readonly #late: string[] = []
  /** The files that were read or written, the latest last. */
  #recent: string[] = []
  /** The errors that results have shown, and those of them that have gone since the last result. */
  #standing: Problem[] = []
  readonly #fixed: Problem[] = []

  constructor(private readonly options: EditCheckOptions) {}

  async after(
    changes: readonly PlannedChange[],
    output: ToolOutput,
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<ToolOutput> {
    const late = this.#late.splice(0)
    const { details, seen } = output
    const kept = [...(seen ? [seen] : []), ...changes.filter(({ after }) => after !== null)]
    const touched = [...new Set(kept.map(({ path }) => path))]
    const inside = touched.filter((path) => isInside(this.options.root, path))
    this.#recent = [...this.#recent.filter((file) => !inside.includes(file)), ...inside].slice(-MAX_RECENT)
    if (details?.kind !== 'edit') return withRemarks(output, late)

    const checks = await Promise.all(changes.map((change) => this.#check(change, clearance, signal)))
    const remarks = [...late, ...new Set(checks.flatMap(({ remark }) => remark ?? []))]
    const found = checks.flatMap(({ problems = [] }) => problems)
    const problems = [...new Map(found.map((problem) => [JSON.stringify(problem), problem])).values()]
    const shown = problems.slice(0, MAX_PROBLEMS)
    const fixed = this.#fixed.splice(0)
    this.#standing = [...this.#standing, ...shown.filter(({ severity }) => severity === 'error')].slice(
      -MAX_RECENT,
    )
    const changed = { ...(shown.length > 0 && { problems: shown }), ...(fixed.length > 0 && { fixed }) }
    return withRemarks({ ...output, details: { ...details, ...changed } }, remarks)
  }

  /** An error may have moved, so it stands for as long as its file has one with the same message. */
  #noteFixed(all: ReadonlyMap<string, Problem[]>): void {
    const left = new Map(
      [...all].map(([file, found]) => [
        shownPath(this.options.root, file),
        found.map(({ message }) => message),
      ]),
    )
    this.#standing = this.#standing.filter((problem) => {
      const messages = left.get(problem.path)
      const at = messages?.indexOf(problem.message) ?? 0
      if (at < 0) this.#fixed.push(problem)
      else messages?.splice(at, 1)
      return at >= 0
    })
  }

  async #check(
    { path: file, before, after }: PlannedChange,
    clearance: Clearance,
    signal: AbortSignal,
  ): Promise<{ remark?: string; problems?: Problem[] }> {
    const { root, servers, start } = this.options
    const server = await servers.serverFor(file).catch(logged('find a language server'))
    if (after === null) server?.markStale()
    if (after === null || !server || server.hasGivenUp) return {}

    const { name } = server.settings
    const limitMs = WAIT_MS[server.isRunning ? 'running' : 'starting']
    const checking = server
      .check({ file, before, after, recent: this.#recent, onProblems: (all) => this.#noteFixed(all) }, start)
      .then((found) =>
        found
          .filter(({ path }) => !clearance.isHidden(path))
          .map((problem) => ({ ...problem, path: shownPath(root, problem.path) })),
      )
    if ((await waitFor(checking, limitMs, signal)) !== 'done') {
      const heading = `${name} has now checked your earlier edit of ${shownPath(root, file)}, which introduced:`
      checking
        .then((found) => found.length > 0 && this.#late.push(formatProblems(heading, found)))
        .catch(logged('check an edit'))
      return { remark: `${name} has not finished checking this edit.` }
    }
    try {
      const problems = await checking
      return problems.length > 0
        ? { problems, remark: formatProblems(`${name} says that this edit introduced:`, problems) }
        : {}
    } catch (error) {
      return { remark: `The edit was made, but ${name} could not check it: ${errorMessage(error)}` }
    }
  }
}
