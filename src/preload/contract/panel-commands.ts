import { z } from 'zod'
import { command, project, session } from './command'
import { hashSchema } from './messages'
import type { TurnFailure } from './errors'
import {
  type ChangeList,
  type Comparison,
  type Content,
  type FolderListing,
  type HunkLoss,
  hunkSchema,
  scopeSchema,
} from './review'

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

export type PanelCommandName = keyof typeof panelCommands
