import { parseCall, findSubject } from '#contract/calls'
import type { Entry } from '#contract/entries'
import { addUsage, joinText, type Reply, textPart, type Usage } from '#contract/messages'
import { type TurnFailure, TurnError } from '#contract/errors'
import instructions from '#resources/prompts/summary.md?raw'
import { keptStart, entriesInContext } from '../../history/queries'
import type { Model, ModelRequest, ReplyListener } from '../model'
import { cutToTokens, sum, tokensIn, tokensInRequest } from '../tokens'
import { type Budget, outputCap } from './budget'
import { afterClearing, currentSummary, isOutput, isState, keptEntries, withPendingState } from './kept'
import { tokensInEntry } from './plan'

const ATTEMPTS = 3
const NO_SUMMARY = 'The model wrote no summary.'
const LEAST_LINE_TOKENS = 24
/** What the note on a cut line takes. */
const CUT_TOKENS = 12
const FALLBACK_STEPS = 40
/** A summary of a few sentences does no harm, however little it replaces. */
const HARMLESS_TOKENS = 150

interface SummaryJob {
  path: readonly Entry[]
  /** The entries before this position are summarised. */
  end: number
  focus: string
  model: Model
  budget: Budget
  scale: number
  /** The length to ask for, in estimated tokens. */
  tokens: number
  listener: Pick<ReplyListener, 'retrying'>
  signal: AbortSignal
}

type Written = { usage?: Usage } & ({ text: string } | { failure: TurnFailure })

/** Output that was cleared to make room is shown again. What the user dropped, or was too large, is not. */
function selectEntries({ path, end }: SummaryJob): Entry[] {
  const entries = path.slice(keptStart(path), end)
  const messages = new Set(entries.flatMap(({ type, id }) => (type === 'user' ? id : [])))
  const hidden = path.flatMap((entry) =>
    entry.type === 'cleared' ? entry.items.filter((id) => entry.by === 'user' || messages.has(id)) : [],
  )
  const items = new Set(hidden)
  return entries.map((entry) => afterClearing(entry, items))
}

/** When lines have to be cut, one of weight 4 keeps four times as much. */
function toLines(entry: Entry): { text: string; weight: number }[] {
  if (entry.type === 'user') return [{ text: `User: ${joinText(entry.parts)}`, weight: 16 }]
  if (entry.type === 'result') {
    const weight = entry.details?.kind === 'answers' ? 16 : 1
    return [{ text: `Output (${entry.status}): ${joinText(entry.parts)}`, weight }]
  }
  if (entry.type === 'context' && !isState(entry)) {
    return [{ text: joinText(entry.parts), weight: isOutput(entry) ? 1 : 8 }]
  }
  if (entry.type === 'restore-end' && entry.restored.length > 0) {
    return [
      { text: `The user restored these files (${entry.action}): ${entry.restored.join(', ')}`, weight: 4 },
    ]
  }
  if (entry.type !== 'assistant') return []
  return [
    ...(entry.text.trim() ? [{ text: `Agent: ${entry.text}`, weight: 4 }] : []),
    ...entry.calls.map((call) => ({
      text: `Call: ${call.name} ${call.arguments}`,
      weight: parseCall(call).name === 'ExitPlanMode' ? 16 : 2,
    })),
  ]
}

/** Cuts the longest lines first, so that every step is seen. */
function conversationText(entries: readonly Entry[], room: number): string {
  const lines = entries.flatMap(toLines).map((line) => ({ ...line, tokens: tokensIn(line.text) }))
  const total = (cap: number): number =>
    sum(lines.map(({ tokens, weight }) => Math.min(tokens, cap * weight + CUT_TOKENS) + 1))
  let cap = room
  while (cap > LEAST_LINE_TOKENS && total(cap) > room) cap = Math.floor(cap * 0.9)
  const cut = lines.map(({ text, tokens, weight }) =>
    tokens > cap * weight + CUT_TOKENS ? cutToTokens(text, cap * weight) : text,
  )
  return cutToTokens(cut.join('\n'), room)
}

/** Where the instructions do not fit, the part about compacting is the one to keep. */
function instructionsWithin(path: readonly Entry[], tokens: number): string {
  const parts = entriesInContext(withPendingState(path)).flatMap((entry) =>
    entry.type === 'context' && entry.topic === 'instructions' ? entry.parts : [],
  )
  const text = joinText(parts)
  if (tokensIn(text) <= tokens) return text
  const heading = /^(#+) *(compact instructions|压缩指令)/im.exec(text)
  const next = new RegExp(String.raw`\n(?=#{1,${heading?.[1]?.length ?? 1}}[^#])`)
  const section = heading && text.slice(heading.index).split(next, 1)[0]
  return cutToTokens(section ?? text, tokens)
}

function buildRequest(job: SummaryJob, room: number, tokens: number): ModelRequest {
  const tagged = (tag: string, text: string): string[] => (text ? [`<${tag}>\n${text}\n</${tag}>`] : [])
  const opening = [
    ...tagged('instructions', instructionsWithin(job.path, room * 0.2)),
    ...tagged('earlier-summary', cutToTokens(currentSummary(job.path)?.text ?? '', room * 0.35)),
  ]
  const closing = [
    ...tagged('focus', cutToTokens(job.focus, room * 0.1)),
    `Write the summary now, in at most ${Math.floor(tokens / 2)} words.`,
  ]
  const left = room - tokensIn([instructions, ...opening, ...closing].join('\n\n'))
  const text = [...opening, ...tagged('conversation', conversationText(selectEntries(job), left)), ...closing]
  return {
    system: instructions.trim(),
    messages: [{ role: 'user', parts: [textPart(text.join('\n\n'))] }],
    tools: [],
  }
}

/** What the context holds now of all that the summary would replace. */
function countReplaced({ path, end }: SummaryJob): number {
  const ids = new Set(path.slice(keptStart(path), end).map(({ id }) => id))
  const replaced = keptEntries(path).filter((entry) => ids.has(entry.id) && !isState(entry))
  return sum(replaced.map(tokensInEntry)) + tokensIn(currentSummary(path)?.text ?? '')
}

/** Why the reply cannot serve as the summary, or `null` if it can. */
function findFlaw({ text, finish }: Reply, mostTokens: number): string | null {
  if (finish === 'length') return 'The summary was cut off at the model’s output cap, so it was not used.'
  if (finish === 'filtered') return 'The provider’s filter cut off the summary, so it was not used.'
  if (finish === 'interrupted' || !text.trim()) return NO_SUMMARY
  return tokensIn(text) > mostTokens
    ? 'The summary was longer than what it would replace, so it was not used.'
    : null
}

/** Asks in a request of its own that fits the window, and once more for a shorter summary if the first is of no use. */
export async function writeSummary(job: SummaryJob): Promise<Written> {
  const { model, budget, signal } = job
  const scale = Math.max(job.scale, 1)
  const listener: ReplyListener = {
    delta: () => undefined,
    retrying: (retry) => job.listener.retrying(retry),
  }
  let room = ((budget.window - budget.reserve) * 0.85) / scale
  let failure: TurnFailure = { kind: 'incomplete', detail: NO_SUMMARY }
  let usage: Usage | undefined
  const mostTokens = Math.max(countReplaced(job), HARMLESS_TOKENS)
  let wanted = Math.min(job.tokens, mostTokens, model.limits.maxOutputTokens ?? Infinity)

  for (let attempt = 0; attempt < ATTEMPTS && !signal.aborted; attempt++) {
    const request = buildRequest(job, room, wanted)
    const size = tokensInRequest(request)
    try {
      const maxOutputTokens = outputCap(model, budget, size * scale)
      const reply = await model.reply({ ...request, maxOutputTokens }, listener, signal)
      usage = usage && reply.usage ? addUsage(usage, reply.usage) : (usage ?? reply.usage)
      const flaw = findFlaw(reply, mostTokens)
      if (!flaw) return { text: cutToTokens(reply.text.trim(), job.tokens * 1.5), usage }
      failure = { kind: 'incomplete', detail: flaw }
      if (attempt > 0) break
      wanted /= 2
    } catch (error) {
      if (!(error instanceof TurnError)) throw error
      failure = error.failure
      if (failure.kind !== 'overflow') break
      room = Math.min(size, failure.contextWindow ?? Infinity) / 2
    }
  }
  return { failure, usage }
}

/** For when the model writes no summary: the earlier summary and a list of the last steps. */
export function fallbackSummary(job: SummaryJob): string {
  const steps = selectEntries(job).flatMap((entry) => {
    if (entry.type !== 'assistant') return []
    const calls = entry.calls.map(parseCall).map((call) => `${call.name} ${findSubject(call)}`)
    return [entry.text.trim(), ...calls].filter(Boolean).map((line) => `- ${cutToTokens(line, 60)}`)
  })
  return [
    cutToTokens(currentSummary(job.path)?.text ?? '', job.tokens),
    'No summary of the latest work could be written. These were its last steps:',
    cutToTokens(steps.slice(-FALLBACK_STEPS).join('\n'), job.tokens / 2),
  ]
    .filter(Boolean)
    .join('\n\n')
}
