import type { FileDiff } from '#contract/questions'
import { hashOf } from '../system/blobs'
import { shownPath } from '../system/paths'
import { CONCEALED } from '../system/secrets'
import { countChanges, firstChangedLine } from '../workspace/diffs'
import { MAX_EDIT_BYTES, type WorkspaceFiles } from '../workspace/files'
import { decodeText, encodeText, PLAIN_UTF8, type DecodedText, type TextFormat } from '../workspace/text'
import { requireFile, sizeOf } from './file-messages'
import type { PreparedCall, ToolContext } from './tool'

/** A file that is about to change. */
export interface ChangeTarget {
  spelled: string
  path: string
  name: string
  /** `null` where the file does not exist yet. */
  current: (DecodedText & { bytes: Buffer }) | null
}

/**
 * Loads a file for Write or Edit. This runs before any approval, so nothing about the content comes out,
 * not even in an error, unless the model has already read exactly that content.
 */
export async function openForChange(spelled: string, context: ToolContext): Promise<ChangeTarget> {
  const { root, files } = context.workspace
  const path = await files.resolve(spelled)
  const name = shownPath(root, path)
  const info = await files.info(path)
  if (!info) {
    if (/[\\/]$/.test(spelled)) throw new Error(`${spelled} names a folder. Add the name of the file.`)
    return { spelled, path, name, current: null }
  }

  requireFile(name, info)
  if (info.size > MAX_EDIT_BYTES) throw tooLarge(name)
  const seen = context.seenHash(path)
  if (seen === undefined)
    throw new Error(
      `${name} exists and you have not read it, or it has left your context. Read it, then try again.`,
    )
  const bytes = await files.read(path, MAX_EDIT_BYTES + 1)
  if (hashOf(bytes) !== seen) {
    throw new Error(
      `${name} has changed since you last read it. Read it again, then redo your change on top.`,
    )
  }
  await files.requireWritable(path)

  const decoded = await decodeText(bytes)
  if (!decoded)
    throw new Error(`${name} is a binary file. To replace it with text, delete it with Bash first.`)
  if (!decoded.lossless) {
    throw new Error(
      `${name} holds bytes that would not survive being saved as ${decoded.encoding}: it is damaged or ` +
        'mixes encodings. Nothing was changed. Tell the user, or use a Bash command that works on bytes.',
    )
  }
  return { spelled, path, name, current: { ...decoded, bytes } }
}

/** The call that gives `target` the content `text`, in the encoding that it has now. */
export async function proposeChange(
  target: ChangeTarget,
  text: string,
  report: string,
  { workspace: { files } }: ToolContext,
): Promise<PreparedCall> {
  const { path, name, current } = target
  if (current && text.includes(CONCEALED) && !current.text.includes(CONCEALED)) {
    throw new Error(
      `${CONCEALED} only stands for a key that you are not shown, and writing it would destroy that key. ` +
        'Nothing was changed. Use Edit on the other lines.',
    )
  }
  const after = await encode(name, text, current ?? PLAIN_UTF8)
  const diff: FileDiff = { kind: 'text', path: name, before: current?.text ?? null, after: text }
  const counts = await countChanges(diff)
  return {
    effects: [{ kind: 'write', path, link: files.spelling(target.spelled) }],
    proposal: { kind: 'edit', diff, ...counts },
    async run() {
      await requireUnchanged(target, files)
      if (!current?.bytes.equals(after)) await files.write(path, current?.bytes ?? null, after)
      return {
        content: report,
        details: {
          kind: 'edit',
          path: name,
          created: !current,
          ...counts,
          line: firstChangedLine(current?.text ?? '', text),
        },
        seen: { path, hash: hashOf(after) },
      }
    },
  }
}

export function tooLarge(name: string): Error {
  return new Error(
    `Write and Edit stop at ${sizeOf(MAX_EDIT_BYTES)}, and ${name} is or would be larger. Use Bash.`,
  )
}

async function encode(name: string, text: string, format: TextFormat): Promise<Buffer> {
  const encoded = await encodeText(text, format)
  if ('unfit' in encoded) {
    const code = encoded.unfit.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')
    throw new Error(
      `${name} is stored as ${format.encoding}, which cannot hold ${JSON.stringify(encoded.unfit)} (U+${code}). ` +
        'Nothing was changed. Use another character or an escape sequence, or ask the user about converting the file.',
    )
  }
  if (encoded.length > MAX_EDIT_BYTES) throw tooLarge(name)
  return encoded
}

/** The user may have worked on the file for as long as the approval took. */
async function requireUnchanged(
  { spelled, path, name, current }: ChangeTarget,
  files: WorkspaceFiles,
): Promise<void> {
  await files.confirm(spelled, path)
  const info = await files.info(path)
  if (!info && !current) return
  if (!info)
    throw new Error(
      `${name} was deleted meanwhile, so nothing was written. Check whether it is still wanted.`,
    )
  if (current && info.kind === 'file' && current.bytes.equals(await files.read(path, MAX_EDIT_BYTES + 1))) {
    return files.requireWritable(path)
  }
  throw new Error(
    `${name} was ${current ? 'changed' : 'created'} by someone else meanwhile, so nothing was written. ` +
      'Read it, then redo your change on top.',
  )
}
