import { z } from 'zod'
import { fileChangeSchema, gapSchema } from './journal'
import { partSchema, replySchema } from './messages'
import { failureSchema } from './problems'
import { toolResultSchema } from './results'

export const LOG_VERSION = 1

/** The first line of a session log. */
export const logHeaderSchema = z.object({
  format: z.literal('coppice-session'),
  version: z.number().int().positive(),
  id: z.string(),
  cwd: z.string(),
  createdAt: z.number(),
  forkedFrom: z.string().optional(),
})
export type LogHeader = z.infer<typeof logHeaderSchema>

export const turnOutcomeSchema = z.enum([
  'done',
  'stopped',
  'steered',
  'step-limit',
  'repeating',
  'failed',
  'interrupted',
])
export type TurnOutcome = z.infer<typeof turnOutcomeSchema>

export const entryBodySchema = z.discriminatedUnion('type', [
  /** The system prompt, frozen for the session so that providers can cache it. */
  z.object({ type: z.literal('system'), text: z.string() }),
  z.object({ type: z.literal('user'), parts: z.array(partSchema) }),
  /** Facts for the model that the user did not type. `value` is the state that they report. */
  z.object({
    type: z.literal('context'),
    topic: z.enum(['project', 'attendance', 'instructions', 'branch', 'jobs', 'mention', 'continue']),
    parts: z.array(partSchema),
    value: z.string().optional(),
    seen: toolResultSchema.shape.seen,
  }),
  replySchema.extend({ type: z.literal('assistant') }),
  z.object({
    type: z.literal('approval'),
    callId: z.string(),
    decision: z.enum(['once', 'session', 'deny']),
    note: z.string().optional(),
  }),
  /** The change journal. `job` holds what changed between calls while that call's job was running. */
  z.object({
    type: z.literal('changes'),
    callId: z.string(),
    by: z.enum(['tool', 'command', 'job']),
    files: z.array(fileChangeSchema),
    gaps: z.array(gapSchema),
  }),
  toolResultSchema.extend({ type: z.literal('result') }),
  z.object({ type: z.literal('turn-end'), outcome: turnOutcomeSchema, failure: failureSchema.optional() }),
  z.object({ type: z.literal('title'), title: z.string() }),
  z.object({ type: z.literal('model'), model: z.string() }),
])
export type EntryBody = z.infer<typeof entryBodySchema>

/** Where an entry stands in the session's tree, and when it was written. */
export const entryLinkSchema = z.object({ id: z.string(), parent: z.string().nullable(), at: z.number() })
export type EntryLink = z.infer<typeof entryLinkSchema>

export type Entry = EntryBody & EntryLink
export type EntryOf<Type extends Entry['type']> = Extract<EntryBody, { type: Type }> & EntryLink
