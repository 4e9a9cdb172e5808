import { z } from 'zod'
import { command, project, session } from './command'
import type { SessionSummary } from './events'
import { MAX_QUERY_CHARACTERS } from './finding'
import { hashSchema } from './messages'

export const MAX_HITS = 30
export const MAX_TRANSCRIPT_BYTES = 200 * 1024 ** 2
export const OLD_SESSION_DAYS = 30
/** The `source` of the notice that ends a copied transcript. Its text is the file. */
export const COPIED_NOTICE = 'copied'
/** The `source` of the notice about a damaged log. Its text is `FILE:LINE,LINE`. */
export const DAMAGED_NOTICE = 'damaged-log'

export interface SessionHit {
  root: string
  sessionId: string
  count: number
  /** The last match, with the text on both its sides. */
  excerpt: [before: string, match: string, after: string]
}

/** A session of CSC or Claude Code. */
export interface ForeignSession {
  file: string
  product: 'CSC' | 'Claude Code'
  title: string
  updatedAt: number
}

export const clearableSchema = z.enum(['sessions', 'undo', 'snapshots', 'output', 'caches'])
export type Clearable = z.infer<typeof clearableSchema>
export const dataKindSchema = z.enum([...clearableSchema.options, 'worktrees', 'archives'])
export type DataKind = z.infer<typeof dataKindSchema>

export const historyCommands = {
  /** The newest sessions that hold the text. A later search cancels this one. */
  'history.search': command(
    z.object({ roots: z.array(z.string()), query: z.string().min(1).max(MAX_QUERY_CHARACTERS) }),
  ).returns<SessionHit[]>(),
  /** How often each call's output holds the text, by the call's id. */
  'history.countInOutputs': command(session.extend({ query: z.string().max(MAX_QUERY_CHARACTERS) })).returns<
    Record<string, number>
  >(),
  'history.markdown': command(session).returns<{ title: string; text: string }>(),
  /** Newest first. */
  'history.foreign': command(project).returns<ForeignSession[]>(),
  /** Begins a session with a copy of one that `history.foreign` lists. */
  'history.copy': command(project.extend({ file: z.string() })).returns<SessionSummary>(),

  'storage.measure': command(z.object({ kind: dataKindSchema })).returns<{ folder: string; bytes: number }>(),
  /** Gives the number of sessions that were in use, and so were left alone. `images` are those of drafts. */
  'storage.clear': command(
    z.object({ kind: clearableSchema, onlyOld: z.boolean(), images: z.array(hashSchema) }),
  ).returns<number>(),
}
