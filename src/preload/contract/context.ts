import { z } from 'zod'
import { command, session } from './command'
import { usageSchema } from './messages'

export const MAX_SUMMARY_CHARACTERS = 100_000

/** The size of the context in tokens, on both sides of a compaction. */
const sizes = { before: z.number(), after: z.number() }

/** The log entries that change what the model is sent. None of them removes another. */
export const contextEntrySchemas = [
  /** A short note replaces each item: a call's output and long arguments, a mention or a message. */
  z.object({
    type: z.literal('cleared'),
    /** Ids of calls, and of `context` and `user` entries. */
    items: z.array(z.string()),
    by: z.enum(['auto', 'user']),
    ...sizes,
  }),
  /** Replaces all that came before `keptFrom`, or before itself when that is `null`. */
  z.object({
    type: z.literal('summary'),
    text: z.string(),
    keptFrom: z.string().nullable(),
    /** The user's messages that stay word for word. `characters` shortens one that did not fit. */
    requests: z.array(z.object({ id: z.string(), characters: z.number().optional() })),
    /** The model wrote none, so `text` only lists the last steps. */
    isFallback: z.boolean().optional(),
    usage: usageSchema.optional(),
    ...sizes,
  }),
  z.object({ type: z.literal('summary-edit'), summary: z.string(), text: z.string() }),
  z.object({ type: z.literal('pin'), message: z.string(), isPinned: z.boolean() }),
  /** A window that an overflow error showed. It holds while the model's `stated` size stays the same. */
  z.object({
    type: z.literal('window'),
    model: z.string(),
    tokens: z.number().positive(),
    stated: z.number().nullable(),
    /** The server's count of the request that it refused. */
    refused: z.number().optional(),
  }),
] as const

/** `text` is `null` where only tool output was cleared. */
export interface CompactionRow {
  kind: 'compaction'
  text: string | null
  isFallback: boolean
  before: number
  after: number
}

export const CONTEXT_CATEGORIES = [
  'system',
  'tools',
  'skills',
  'instructions',
  'memory',
  'summary',
  'messages',
  'results',
] as const
export type ContextCategory = (typeof CONTEXT_CATEGORIES)[number]

export interface ContextView {
  used: number
  /** `null` while nobody has said how large it is. */
  window: number | null
  /** Where compaction starts by itself, if it does. */
  compactsAt: number | null
  categories: { name: ContextCategory; tokens: number }[]
  /** Largest first. */
  results: { id: string; tool: string; subject: string; tokens: number }[]
  summary: { id: string; text: string } | null
}

export const contextCommands = {
  'context.view': command(session).returns<ContextView>(),
  /** Answers once the summary is logged, or with `null` when it was stopped. */
  'context.compact': command(session.extend({ focus: z.string().max(10_000) })).returns<{
    before: number
    after: number
  } | null>(),
  /** `id` is that of a result in the view. */
  'context.drop': command(session.extend({ id: z.string() })).returns<void>(),
  'context.pin': command(session.extend({ messageId: z.string(), isPinned: z.boolean() })).returns<void>(),
  'context.editSummary': command(
    session.extend({ id: z.string(), text: z.string().trim().min(1).max(MAX_SUMMARY_CHARACTERS) }),
  ).returns<void>(),
}

/** In English, for the command line and the window. */
export const CATEGORY_NAMES: Record<ContextCategory, string> = {
  system: 'System prompt',
  tools: 'Tools',
  skills: 'Skills and subagents',
  instructions: 'Instructions',
  memory: 'Memory',
  summary: 'Summary',
  messages: 'Messages',
  results: 'Tool results',
}
