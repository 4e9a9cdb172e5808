import type { CommandInput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import type { HunkLoss } from '#contract/review'
import { errorCode } from '../system/errors'
import { shownPath } from '../system/fs/paths'
import { sha256 } from '../system/storage/blobs'
import { WorkspaceFiles } from '../workspace/files/files'
import { encodeOrRefuse } from '../workspace/text/encode-text'
import { restoreLineEndings, withHunkReverted, withLineFeeds } from '../workspace/text/line-endings'
import { type DecodedText, decodeText, EMPTY_TEXT, type Encodings } from '../workspace/text/text'
import type { Versions } from './changes'
import { type Revision, splitHunk } from './line-history'
import { readDiskVersion, type Version } from './versions'

/** The text of a version that the window has seen under `hash`. */
function decodeUnchanged(
  version: Version,
  hash: string | null,
  name: string,
  encodings: Encodings,
): DecodedText {
  if (version.kind === 'absent' && hash === null) return EMPTY_TEXT
  if (version.kind !== 'file' || sha256(version.bytes) !== hash) throw new CommandError('file-changed', name)
  const decoded = decodeText(version.bytes, encodings)
  if (!decoded?.lossless) throw new CommandError('file-not-editable', name)
  return decoded
}

/** Writes edited text in the file's own form, and gives the new hash. The caller holds the file's lock. */
export async function saveText(
  root: string,
  file: string,
  text: string,
  baseHash: string | null,
  encodings: Encodings,
): Promise<string> {
  const name = shownPath(root, file)
  const current = await readDiskVersion(file)
  const old = decodeUnchanged(current, baseHash, name, encodings)
  const bytes = await encodeOrRefuse(await restoreLineEndings(old.text, text), old, name)

  // Matching up the lines takes a moment, in which another program may have saved.
  const latest = await readDiskVersion(file)
  decodeUnchanged(latest, baseHash, name, encodings)
  const files = new WorkspaceFiles(root)
  try {
    if (latest.kind === 'file') await files.requireWritable(file)
    await files.write(file, latest.kind === 'file' ? latest.bytes : null, bytes)
  } catch (error) {
    // The error's own words are meant for the model.
    const code = error instanceof Error ? errorCode(error.cause) : undefined
    throw new CommandError('file-not-saved', code ? `${name} (${code})` : name)
  }
  return sha256(bytes)
}

interface RevertPlan {
  /** `null` where nothing is left of a new file. */
  bytes: Buffer | null
  loss: HunkLoss | null
}

/** The scopes that show the agent's work revert only its part of a hunk, as undo does. */
export async function planRevert(
  { before, after, encodings }: Versions,
  revisions: readonly Revision[],
  revert: Pick<CommandInput<'changes.revertHunk'>, 'scope' | 'path' | 'hunk' | 'beforeHash' | 'afterHash'>,
): Promise<RevertPlan> {
  const old = decodeUnchanged(before, revert.beforeHash, revert.path, encodings)
  const current = decodeUnchanged(after, revert.afterHash, revert.path, encodings)
  const whole = withHunkReverted(old.text, current.text, revert.hunk)
  if (whole === null) throw new CommandError('bad-request', `no such hunk in ${revert.path}`)

  const parts = await splitHunk(withLineFeeds(old.text), withLineFeeds(current.text), revisions, revert.hunk)
  const part = revert.scope.kind === 'turn' || revert.scope.kind === 'session' ? parts.withoutAgent : null
  const text = part === null ? whole : await restoreLineEndings(current.text, part)
  const deletesFile = before.kind === 'absent' && text === ''
  const loss = part === null && parts.foreignLines > 0 ? { lines: parts.foreignLines, deletesFile } : null
  if (deletesFile) return { bytes: null, loss }
  // Plain ASCII reads as UTF-8, which says nothing against the encoding that the restored lines had.
  const isAscii = current.encoding === 'utf-8' && !current.bom && !/\P{ASCII}/u.test(current.text)
  const keepsOldFormat = after.kind === 'absent' || (isAscii && !old.bom)
  return { bytes: await encodeOrRefuse(text, keepsOldFormat ? old : current, revert.path), loss }
}
