import { z } from 'zod'
import { command, project, session } from './command'
import { hashSchema } from './messages'
import type { TurnFailure } from './errors'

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
  /** Differs whenever the file's content on disk does. */
  version: string
  author: Author
  /** This session has changes in force on it, which undo can revert. */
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
  /** A turn after that one has changed files too. */
  hasLaterTurn?: boolean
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

/** `output` is what git and the user's hooks printed. */
export type CommitOutcome =
  { ok: true } | { ok: false; reason: 'refused' | 'timeout' | 'aborted'; output: string }

export type Suggestion = { ok: true; message: string } | { ok: false; failure: TurnFailure }

/** As shown: relative to the project, or absolute outside it. */
const path = z.string().regex(/^[^\0]{1,4096}$/)
const file = session.extend({ path })
/** Without `encoding`, the file's content or the settings decide. */
const encodedFile = file.extend({ encoding: z.string().optional() })
const comparedFile = file.extend({ scope: scopeSchema, from: path.optional() })
const chosenFiles = session.extend({ paths: z.array(path).min(1) })

/** The engine's commands for the Changes and Files panels. A hash is `null` where there is no file. */
export const panelCommands = {
  'changes.list': command(session.extend({ scope: scopeSchema })).returns<ChangeList>(),
  'changes.compare': command(comparedFile).returns<Comparison>(),
  /**
   * The hashes are those of the two versions in which the hunk was found. Unless `confirmed`, a revert
   * that would lose someone else's lines writes nothing and returns that loss.
   */
  'changes.revertHunk': command(
    comparedFile.extend({
      hunk: hunkSchema,
      beforeHash: hashSchema.nullable(),
      afterHash: hashSchema.nullable(),
      confirmed: z.boolean().optional(),
    }),
  ).returns<HunkLoss | null>(),

  /** Commits these uncommitted files and no others. */
  'commit.make': command(chosenFiles.extend({ message: z.string().regex(/\S/) })).returns<CommitOutcome>(),
  /** Asks the session's model for a message, outside the conversation. */
  'commit.suggest': command(chosenFiles).returns<Suggestion>(),
  /** Ends the project's running commit and request for a message. */
  'commit.stop': command(project).returns<void>(),

  'files.list': command(project.extend({ path })).returns<FolderListing>(),
  'files.read': command(encodedFile).returns<Content>(),
  /** Refused with `file-changed` unless the file still has `baseHash`. Returns its new hash. */
  'files.save': command(
    encodedFile.extend({ text: z.string(), baseHash: hashSchema.nullable() }),
  ).returns<string>(),
  /** Saves `files.encoding` in the project's local settings. */
  'files.setEncoding': command(project.extend({ encoding: z.string() })).returns<void>(),
  /** The path as shown if it names a file that can be opened, or else `null`. */
  'files.locate': command(file).returns<string | null>(),
  /** Where no editor is found, the client's `file` service reveals `file`. */
  'files.openInEditor': command(file.extend({ line: z.number().int().positive() })).returns<{
    launched: boolean
    file: string
  }>(),

  /** Replaces what is watched in the project. `repository` adds commits and new files anywhere. */
  'files.watch': command(
    project.extend({ files: z.array(path), folders: z.array(path), repository: z.boolean() }),
  ).returns<void>(),
  'files.unwatch': command(project).returns<void>(),
}
