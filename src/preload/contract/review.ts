import { z } from 'zod'

/** Which earlier version the files on disk are compared with. A turn without an id is the latest. */
export const scopeSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('turn'), turn: z.string().optional() }),
  z.object({ kind: z.enum(['session', 'uncommitted', 'base']) }),
])
export type Scope = z.infer<typeof scopeSchema>

export type Author =
  | { kind: 'agent' | 'agent-then-you' | 'you-then-agent' | 'maybe' | 'maybe-you' | 'you' }
  | { kind: 'command'; command: string }
  | { kind: 'session' | 'agent-and-session'; title: string }

/** Paths are relative to the project where they are inside it. */
export interface ChangedFile {
  path: string
  status: 'added' | 'deleted' | 'modified' | 'renamed' | 'mode'
  /** The path that a renamed file had. */
  from?: string
  isLink: boolean
  added: number
  removed: number
  author: Author
  /** This session has changes in force on it, which undo can take back. */
  revertible: boolean
  /** In the uncommitted scope: committing the file would replace another version that is staged. */
  isPartlyStaged?: boolean
}

export type Unavailable = 'no-git' | 'no-repository' | 'no-commit' | 'no-base'

export interface ChangeList {
  files: ChangedFile[]
  /** How many more there are than a list holds. */
  omitted: number
  /** The turn or the base branch that the scope came to. */
  turn?: string
  base?: string
  unavailable?: Unavailable
}

/** Its lines all end in a line feed, whatever the file has. `hash` is that of the file's bytes. */
export interface TextContent {
  kind: 'text'
  text: string
  hash: string
  /** False where the file is read-only or not `lossless`. */
  editable: boolean
  encoding: string
  /** A byte order mark leaves no choice of encoding. */
  bom: boolean
  /** False where replacement characters stand for bytes that could not be decoded. */
  lossless: boolean
}

/** One version of a file, as the window can show it. `lost`: the saved copy is gone. */
export type Content =
  | TextContent
  | { kind: 'image'; url: string; size: number }
  | { kind: 'binary' | 'large'; size: number }
  | { kind: 'link'; target: string }
  | { kind: 'absent' | 'folder' | 'lost' }

export interface Comparison {
  before: Content
  after: Content
  /** The permission bits, where they differ. */
  modes?: { before: number; after: number }
}

/** Lines `start` up to `end`, counted from 0. A text that ends in a line ending has a last, empty line. */
const lineRangeSchema = z.object({ start: z.number().int().min(0), end: z.number().int().min(0) })
export const hunkSchema = z.object({ before: lineRangeSchema, after: lineRangeSchema })
export type Hunk = z.infer<typeof hunkSchema>

/** What a hunk revert would take that this session's agent did not write. */
export interface HunkLoss {
  lines: number
  deletesFile: boolean
}

export interface TreeEntry {
  name: string
  kind: 'file' | 'folder' | 'link'
}

export interface FolderListing {
  entries: TreeEntry[]
  omitted: number
}
