// Coppice's calls as the protocol's tool calls.
import type { ToolCall, ToolCallContent, ToolCallStatus, ToolKind } from '@agentclientprotocol/sdk'
import type { EngineClient } from '#contract/engine-client'
import type { CheckRow } from '#contract/goals'
import { describeShellEnd, type ShellRow } from '#contract/habits'
import { isRecord, parseJson } from '#contract/json'
import type { FileDiff } from '#contract/questions'
import { touchedPaths } from '#contract/results'
import { isToolName, toolFacts, type ToolName } from '#contract/tools'
import type { CallRow } from '#contract/transcript'
import { describeRun } from '../cli/verdict'
import { readImage } from './content'
import { type Editor, markdown, verbatim } from './editor'

export type ToolRow = CallRow | CheckRow | ShellRow

const KINDS: Partial<Record<ToolName, ToolKind>> = {
  Read: 'read',
  LS: 'search',
  Glob: 'search',
  Grep: 'search',
  LSP: 'search',
  Bash: 'execute',
  CheckBaseline: 'execute',
  TaskOutput: 'execute',
  TaskStop: 'execute',
  Undo: 'edit',
  TodoWrite: 'think',
  Agent: 'think',
  EnterPlanMode: 'switch_mode',
  ExitPlanMode: 'switch_mode',
  WebFetch: 'fetch',
  WebSearch: 'fetch',
  ReadMcpResourceTool: 'fetch',
}

const TITLES: Partial<Record<ToolName, string>> = {
  apply_patch: 'Edit',
  MultiEdit: 'Edit',
  NotebookEdit: 'Edit',
  LS: 'List',
  TodoWrite: 'Update the to-do list',
  AskUserQuestion: 'Ask you',
  EnterPlanMode: 'Start planning',
  ExitPlanMode: 'Propose a plan',
}

export function findKind(tool: string): ToolKind {
  if (toolFacts(tool).family === 'Edit') return 'edit'
  return (isToolName(tool) && KINDS[tool]) || 'other'
}

export function findStatus(row: ToolRow): ToolCallStatus {
  if (row.kind === 'check')
    return row.run ? (row.run.outcome === 'passed' ? 'completed' : 'failed') : 'in_progress'
  if (row.kind === 'shell') return row.end ? (row.end.exitCode === 0 ? 'completed' : 'failed') : 'in_progress'
  if (row.status === 'open') return 'pending'
  const hasFailed = row.details?.kind === 'command' && Boolean(row.details.exitCode)
  return row.status === 'ok' && !hasFailed ? 'completed' : 'failed'
}

/** The protocol has no form for a deleted file, so it shows as one that lost all its text. */
export function toDiff(editor: Editor, diff: FileDiff): ToolCallContent {
  const path = editor.locate(diff.path)
  return diff.kind === 'text'
    ? { type: 'diff', path, oldText: diff.before, newText: diff.after ?? '' }
    : verbatim(`${path}: no diff can be shown (${diff.kind})`)
}

function describeOwnCommand(row: CheckRow | ShellRow): Omit<ToolCall, 'toolCallId'> {
  const lines =
    row.kind === 'check'
      ? [row.report?.output, row.run && describeRun(row.run, row.report)]
      : [row.end?.output, row.end && describeShellEnd(row.end)]
  const output = lines.flatMap((line) => line?.trimEnd() || []).join('\n')
  return {
    title: row.kind === 'check' ? `Check: ${row.command}` : row.command,
    kind: 'execute',
    content: output ? [verbatim(output)] : [],
  }
}

/** The whole call as it stands now. */
export async function describeCall(
  engine: EngineClient,
  editor: Editor,
  toolCallId: string,
  row: ToolRow,
): Promise<ToolCall> {
  const status = findStatus(row)
  if (row.kind !== 'call') return { toolCallId, status, ...describeOwnCommand(row) }

  const { tool, subject, details } = row
  const call = { root: editor.root, sessionId: editor.sessionId, callId: toolCallId }
  const { input, text, images } = await engine.invoke('session.callOutput', call)
  const rawInput = parseJson(input)
  const given = isRecord(rawInput) && toolFacts(tool).family && (rawInput.file_path ?? rawInput.notebook_path)
  const paths = details ? touchedPaths(details) : typeof given === 'string' ? [given] : []
  const line = details && 'line' in details ? details.line : undefined

  const content: ToolCallContent[] = []
  if (details?.kind === 'edit')
    for (const path of paths)
      content.push(toDiff(editor, await engine.invoke('session.diff', { ...call, path })))
  else if (details?.kind === 'plan') content.push(markdown(details.plan))
  else if (text.trim()) content.push(verbatim(text))
  for (const image of images) {
    const block = await readImage(engine, image)
    if (block) content.push({ type: 'content', content: block })
  }
  const verb = (isToolName(tool) && TITLES[tool]) || tool
  return {
    toolCallId,
    status,
    name: tool,
    title: tool === 'Bash' && subject ? subject : `${verb} ${subject}`.trimEnd(),
    kind: details?.kind === 'edit' && details.deleted && !details.paths ? 'delete' : findKind(tool),
    locations: paths.map((path, index) => ({ path: editor.locate(path), ...(index === 0 && { line }) })),
    rawInput,
    content,
  }
}
