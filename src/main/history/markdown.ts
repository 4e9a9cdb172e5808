import type { Baseline } from '#contract/baseline'
import { parseCall, findSubject } from '#contract/calls'
import { formatPlace } from '#contract/code-review'
import type { Entry, EntryOf } from '#contract/entries'
import { fenced, fenceFor } from '#contract/fenced'
import { describeShellEnd } from '#contract/habits'
import { describePastes } from '#contract/pastes'
import { type Part, joinText, type ToolCall } from '#contract/messages'
import { newTally, summariseTurn, tallied, type TurnTally } from '#contract/turn-summary'
import { describeOutcome, formatVerdict, quote } from './verdict-text'

const MAX_OUTPUT_CHARACTERS = 10_000

const BASELINE_ANSWERS: Record<Baseline['finding'], string> = {
  old: 'was already failing before the turn',
  new: 'passed before the turn',
  'not-failing': 'passes in a scratch copy',
  flaky: 'is flaky',
  unchecked: 'could not be checked on the earlier files',
}
const GOAL_ENDS = {
  met: 'met',
  'not-met': 'not met',
  unchecked: 'could not be checked',
  cancelled: 'cancelled',
}

function block(text: string, language: 'text' | 'json' | 'markdown' = 'text'): string {
  return fenced(language, text.trimEnd())
}

function code(text: string): string {
  const fence = fenceFor(text, 1)
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `${fence}${text}${fence}`
}

function joinParts(parts: readonly Part[]): string {
  return parts.map((part) => (part.type === 'text' ? describePastes(part.text) : '[image]')).join('\n\n')
}

function shortened(text: string): string {
  const rest = text.length - MAX_OUTPUT_CHARACTERS
  return rest > 0 ? `${text.slice(0, MAX_OUTPUT_CHARACTERS).toWellFormed()}\n[${rest} more characters]` : text
}

function callBlocks(call: ToolCall, result: EntryOf<'result'> | undefined): string[] {
  const invocation = parseCall(call)
  const subject = findSubject(invocation)
  const isInline = subject !== '' && !subject.includes('\n')
  const heading = [code(invocation.name), isInline && code(subject), `(${result?.status ?? 'unfinished'})`]
  // The user may have edited the plan before approving it.
  if (result?.details?.kind === 'plan') invocation.input = { ...invocation.input, plan: result.details.plan }
  const values = Object.values(invocation.input)
  const isAllSaid = values.every((value) => isInline && value === subject)
  return [
    `### ${heading.filter(Boolean).join(' ')}`,
    isAllSaid ? '' : block(shortened(JSON.stringify(invocation.input, null, 2)), 'json'),
    result ? block(shortened(joinParts(result.parts))) : '',
  ]
}

function reviewBlocks({ outcome, findings, remarks }: EntryOf<'review-end'>): string[] {
  return [
    `### Review (${outcome})`,
    outcome === 'done' && findings.length === 0 ? 'No findings.' : '',
    ...findings.flatMap((finding) => [
      `${finding.path ? quote(formatPlace(finding)) : 'General'} (${finding.severity})`,
      finding.text.replace(/^/gm, '> '),
    ]),
    remarks && block(remarks, 'markdown'),
  ]
}

/** What Coppice itself did: goals, its runs of checks, and reviews. */
function checkingBlocks(entry: Entry): string[] {
  if (entry.type === 'goal') return [`**Goal:** ${entry.commands.map(quote).join(', ')} must pass.`]
  if (entry.type === 'goal-end')
    return [`**Goal ${GOAL_ENDS[entry.outcome]}**${entry.reason ? ` (${entry.reason})` : ''}.`]
  if (entry.type === 'sent-back') return ['_Coppice sent the agent back._']
  if (entry.type === 'accepted') return ['_You accepted the tests and checks as they are._']
  if (entry.type === 'review-end') return reviewBlocks(entry)
  if (entry.type === 'baseline') {
    const step = entry.step ? ` It broke with a change to ${entry.step.files.map(quote).join(', ')}.` : ''
    return [`${quote(entry.command)} ${BASELINE_ANSWERS[entry.finding]}.${step}`]
  }
  if (entry.type !== 'checks' || !entry.report) return []
  const { ended, output } = entry.report
  return entry.runs.flatMap((run) => [
    `### Coppice ran ${quote(run.command)} (${ended === 'exit' ? describeOutcome(run) : ended})`,
    output && block(shortened(output)),
  ])
}

function verdictBlock(tally: TurnTally): string {
  const summary = summariseTurn(tally)
  return summary ? formatVerdict(summary) : ''
}

/** The conversation as it is on screen: without reasoning, and without the context that only the model reads. */
export function toMarkdown(title: string, path: readonly Entry[]): string {
  const results = new Map(path.flatMap((entry) => (entry.type === 'result' ? [[entry.callId, entry]] : [])))
  const edits = new Map(
    path.flatMap((entry) => (entry.type === 'summary-edit' ? [[entry.summary, entry.text]] : [])),
  )
  const blocks = [`# ${title.replace(/\s+/g, ' ')}`]
  let isAgentSpeaking = false
  let tally = newTally('')
  for (const entry of path) {
    const before = tally
    tally = tallied(tally, entry)
    if (tally.turn !== before.turn) blocks.push(verdictBlock(before))
    blocks.push(...checkingBlocks(entry))
    if (entry.type === 'user') {
      isAgentSpeaking = false
      blocks.push('## You', (joinText(entry.parts) ? joinParts(entry.parts) : '[image]').replace(/^/gm, '> '))
    } else if (entry.type === 'assistant') {
      if (!isAgentSpeaking) blocks.push(`## Agent (${entry.model})`)
      isAgentSpeaking = true
      // A reply that was cut off inside a code block would swallow all that follows.
      const isOpen = (entry.text.match(/^ *```/gm) ?? []).length % 2 === 1
      blocks.push(isOpen ? `${entry.text}\n\`\`\`` : entry.text.trim())
      blocks.push(...entry.calls.flatMap((call) => callBlocks(call, results.get(call.id))))
    } else if (entry.type === 'shell-end') {
      isAgentSpeaking = false
      blocks.push('## You ran', block(entry.command), entry.output && block(shortened(entry.output)))
      blocks.push(describeShellEnd(entry))
    } else if (entry.type === 'summary') {
      blocks.push(
        '### Summary of the conversation so far',
        block(edits.get(entry.id) ?? entry.text, 'markdown'),
      )
    } else if (entry.type === 'restore-end') {
      blocks.push(`_${entry.action}:_ ${entry.restored.map(code).join(', ') || 'no file changed'}`)
    } else if (entry.type === 'turn-end' && entry.outcome !== 'done' && entry.outcome !== 'steered') {
      blocks.push(`_The turn ended early: ${entry.outcome}._`)
    }
  }
  blocks.push(verdictBlock(tally))
  return `${blocks.filter(Boolean).join('\n\n')}\n`
}
