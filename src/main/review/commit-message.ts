import { errorMessage } from '#contract/errors'
import type { Suggestion, ChangedFile, Content } from '#contract/review'
import instructions from '#resources/prompts/commit-message.md?raw'
import type { Model } from '../agent/model'
import { sendSideRequest } from '../agent/side-request'
import type { Changes } from './changes'

/** Small enough for the smallest useful context window. */
const MAX_DIFF_CHARACTERS = 12_000
const MIN_CHARACTERS_PER_FILE = 600
const MAX_NAMED_FILES = 100
const MAX_EDIT_LENGTH = 1000

export interface MessageRequest {
  files: readonly ChangedFile[]
  changes: Changes
  recentSubjects: readonly string[]
  openModel: () => Promise<Model>
  conceal(text: string): string
  /** Whether a rule keeps this file from the model. */
  isHidden(path: string): boolean
  signal: AbortSignal
}

async function makePatch(changes: Changes, { path, from }: ChangedFile): Promise<string> {
  const { before, after } = await changes.compare({ scope: { kind: 'uncommitted' }, path, from })
  if (before.kind !== 'text' && after.kind !== 'text') return ''
  const textIn = (content: Content): string => (content.kind === 'text' ? content.text : '')
  const { structuredPatch } = await import('diff')
  const options = { context: 2, maxEditLength: MAX_EDIT_LENGTH }
  const patch = structuredPatch(path, path, textIn(before), textIn(after), '', '', options)
  return patch ? [`--- ${path}`, ...patch.hunks.flatMap(({ lines }) => ['@@', ...lines])].join('\n') : ''
}

async function requestText(request: MessageRequest): Promise<string> {
  const { files, changes, recentSubjects } = request
  const share = Math.max(MIN_CHARACTERS_PER_FILE, Math.floor(MAX_DIFF_CHARACTERS / files.length))
  const patches: string[] = []
  const readable = files.filter(
    ({ path, from }) => ![path, from ?? path].some((name) => request.isHidden(name)),
  )
  for (const file of readable.slice(0, Math.floor(MAX_DIFF_CHARACTERS / share))) {
    const patch = request.conceal(await makePatch(changes, file))
    if (patch) patches.push(patch.length > share ? `${patch.slice(0, share)}\n[cut]` : patch)
  }
  const named = files.slice(0, MAX_NAMED_FILES).map(({ status, path }) => `${status}: ${path}`)
  return [
    `Recent subjects:\n${recentSubjects.join('\n') || '(none)'}`,
    `Files (${files.length}):\n${named.join('\n')}`,
    `Diff:\n${patches.join('\n\n')}`,
  ].join('\n\n')
}

/** Makes one attempt: the user is waiting, and already has a message to start from. */
export async function suggestMessage(request: MessageRequest): Promise<Suggestion> {
  const text = await requestText(request).catch((error: unknown) => new Error(errorMessage(error)))
  if (text instanceof Error) return { ok: false, failure: { kind: 'internal', detail: text.message } }
  const { openModel, signal } = request
  const answer = await sendSideRequest({ openModel, system: instructions, text, attempts: 1, signal })
  return answer.ok ? { ok: true, message: answer.text } : answer
}
