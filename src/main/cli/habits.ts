// `!COMMAND`, `/btw`, `/diff`, `/status` and `/config` as the task of `-p`.
import { COST_TEXT, formatSpending } from '#contract/cost'
import type { EngineClient } from '#contract/engine-client'
import { CONTAINER_BOUNDARY, isBoundedByContainer } from '#contract/permissions'
import { describeShellEnd } from '#contract/habits'
import type { ChangedFile, Content, Scope } from '#contract/review'
import { STATUS_LABELS, type StatusField, type StatusView } from '#contract/status'
import { formatNumber } from './listings'
import { describeEnding, printNote } from './messages'
import type { CommandOutcome, SessionAddress } from './report'

/** A diff that takes longer is left out. */
const DIFF_MS = 5000
const NONE = 'none'

export async function runShellCommand(
  engine: EngineClient,
  at: SessionAddress,
  command: string,
): Promise<CommandOutcome> {
  const end = await engine.invoke('shell.run', { ...at, command })
  const ok = end.exitCode === 0
  if (!ok) printNote(describeShellEnd(end))
  return { text: end.output, ok, isReport: true, fields: { exit_code: end.exitCode } }
}

export async function askSideQuestion(
  engine: EngineClient,
  at: SessionAddress,
  question: string,
): Promise<CommandOutcome> {
  const { status, answer, failure, usage } = await engine.invoke('sideQuestion.ask', { ...at, question })
  if (status === 'answered') return { text: answer, ok: true, usage }
  return { text: describeEnding(failure ? 'failed' : 'stopped', failure), ok: false, usage }
}

/** `null` for what has no lines. */
function readLines(content: Content): string | null {
  if (content.kind === 'link') return `${content.target}\n`
  return content.kind === 'text' ? content.text : content.kind === 'absent' ? '' : null
}

async function formatPatch(
  engine: EngineClient,
  at: SessionAddress,
  scope: Scope,
  { path, from }: ChangedFile,
): Promise<string> {
  const { before, after } = await engine.invoke('changes.compare', { ...at, scope, path, from })
  const oldName = before.kind === 'absent' ? '/dev/null' : `a/${from ?? path}`
  const newName = after.kind === 'absent' ? '/dev/null' : `b/${path}`
  const [old, now] = [readLines(before), readLines(after)]
  const { createTwoFilesPatch } = await import('diff')
  const options = { context: 3, timeout: DIFF_MS }
  const patch =
    old !== null &&
    now !== null &&
    createTwoFilesPatch(oldName, newName, old, now, undefined, undefined, options)
  return patch ? patch.replace(/^=+\n/, '') : `Files ${oldName} and ${newName} differ\n`
}

/** What is uncommitted. Without git, what the session has changed. */
export async function formatDiff(engine: EngineClient, at: SessionAddress): Promise<string> {
  for (const scope of [{ kind: 'uncommitted' }, { kind: 'session' }] as const) {
    const { files, omitted, unavailable } = await engine.invoke('changes.list', { ...at, scope })
    if (unavailable) continue
    if (files.length === 0) return scope.kind === 'session' ? 'This session has no changes.' : 'No changes.'
    const patches: string[] = []
    for (const file of files) patches.push(await formatPatch(engine, at, scope, file))
    if (omitted > 0) printNote(`${formatNumber(omitted)} more changed files are left out.`)
    return engine.invoke('secrets.conceal', { text: patches.join('') })
  }
  return 'No changes.'
}

function formatRows(rows: [label: string, value: string][]): string {
  const width = Math.max(...rows.map(([label]) => label.length)) + 2
  return rows
    .map(([label, value]) => label.padEnd(width) + (value || NONE).replaceAll('\n', `\n${' '.repeat(width)}`))
    .join('\n')
}

function describeStatus(view: StatusView): Record<StatusField, string> {
  const { used, window } = view.context
  return {
    version: view.version,
    session: view.title,
    sessionId: view.sessionId,
    folder: view.folder,
    branch: view.branch ?? '',
    model: view.model,
    provider: view.endpoint && `${view.provider} (${view.endpoint})`,
    effort: view.effort ?? 'auto',
    mode: view.mode,
    sandbox: isBoundedByContainer(view.sandbox) ? CONTAINER_BOUNDARY : view.sandbox.kind,
    context: `${formatNumber(used)}${window ? ` of ${formatNumber(window)}` : ''} tokens`,
    cost: formatSpending(view.spending) ?? (view.spending.requests > 0 ? COST_TEXT.noPrice : ''),
    checks: view.checks.join('\n'),
    servers: view.servers.map(({ name, isFailed }) => (isFailed ? `${name} (failed)` : name)).join(', '),
    settingsFiles: view.settingsFiles.join('\n'),
  }
}

export function formatStatus(view: StatusView): string {
  const values = describeStatus(view)
  return formatRows((Object.keys(values) as StatusField[]).map((name) => [STATUS_LABELS[name], values[name]]))
}

/** The main settings, and the files that set them. With `query`, only the rows that hold it. */
export function formatConfig(view: StatusView, query: string): CommandOutcome {
  const values = describeStatus(view)
  const fields = ['model', 'provider', 'sandbox', 'checks', 'servers', 'settingsFiles'] as const
  const all = fields.map((name): [string, string] => [STATUS_LABELS[name], values[name]])
  const rows = all
    .toSpliced(2, 0, ['Default mode', view.defaultMode])
    .filter((row) => row.join(' ').toLowerCase().includes(query.toLowerCase()))
  if (rows.length > 0) return { text: formatRows(rows), ok: true }
  return { text: `No setting here matches "${query}". See /config, /permissions or /hooks.`, ok: false }
}
