import type { FileProposal } from '#contract/questions'
import { sha256 } from '../../system/storage/blobs'
import { shownPath } from '../../system/fs/paths'
import { CONCEALED } from '../../system/secrets/secrets'
import { countChanges, firstChangedLine } from '../../workspace/text/diffs'
import { encodeText, type Unstorable } from '../../workspace/text/encode-text'
import { MAX_EDIT_BYTES, type WorkspaceFiles } from '../../workspace/files/files'
import { isNotebookPath, parseNotebook } from '../../workspace/text/notebook'
import {
  decodeText,
  type DecodedText,
  EMPTY_TEXT,
  explainUndecoded,
  namedEncoding,
} from '../../workspace/text/text'
import { writeAll } from '../../workspace/files/write-all'
import { requireFile, formatSize } from './file-messages'
import type { PlannedChange, PreparedCall, ToolContext, ToolOutput } from '../pipeline/tool'

export interface ChangeTarget {
  spelled: string
  path: string
  name: string
  /** `null` where the file does not exist yet. */
  current: DecodedText | null
  /** Whether the model has read the file as it is now, as it was earlier, or never. A new file is `fresh`. */
  read: 'fresh' | 'stale' | 'never'
}

export interface FileEdit {
  target: ChangeTarget
  /** `null` deletes the file. */
  text: string | null
  /** For a move, the old file, whose encoding and mode this file takes. Another edit deletes the old file. */
  movedFrom?: ChangeTarget
}

/** The file was changed or created between `prepare` and `run`. */
export class ChangedByOthers extends Error {}

/** Why the model has to read the file before this change. `null` if it has read the current content. */
export function readFirst({ name, read }: Pick<ChangeTarget, 'name' | 'read'>): string | null {
  if (read === 'fresh') return null
  return read === 'stale'
    ? `${name} has changed since you last read it. Read it again, then redo your change on top.`
    : `${name} exists and you have not read it, or it has left your context. Read it, then try again.`
}

export function requireFreshRead(target: Pick<ChangeTarget, 'name' | 'read'>): void {
  const reason = readFirst(target)
  if (reason) throw new Error(reason)
}

async function loadBytes(
  spelled: string,
  path: string,
  context: ToolContext,
): Promise<{ bytes: Buffer | null; read: ChangeTarget['read'] }> {
  const { root, files } = context.workspace
  const { draft } = context
  const seen = context.seenHash(path)
  const unknown = seen === undefined ? 'never' : 'stale'
  if (draft?.path === path) return { bytes: draft.bytes, read: draft.isKnown ? 'fresh' : unknown }

  const name = shownPath(root, path)
  const info = await files.info(path)
  if (!info) {
    if (/[\\/]$/.test(spelled)) throw new Error(`${spelled} names a folder. Add the name of the file.`)
    return { bytes: null, read: 'fresh' }
  }
  requireFile(name, info)
  if (info.size > MAX_EDIT_BYTES) throw tooLarge(name)
  const bytes = await files.read(path, MAX_EDIT_BYTES + 1)
  const read = sha256(bytes) === seen ? 'fresh' : unknown
  // Whether some text matches would reveal content, and nothing has been approved yet.
  if (read !== 'fresh' && !(await context.mayRead(path, files.spelling(spelled))))
    requireFreshRead({ name, read })
  await files.requireWritable(path)
  return { bytes, read }
}

/** Loads a file for a tool that edits. The model must have just read the file, or be allowed to read it. */
export async function openForChange(spelled: string, context: ToolContext): Promise<ChangeTarget> {
  const { root, files } = context.workspace
  const path = await files.resolve(spelled)
  const name = shownPath(root, path)
  const { bytes, read } = await loadBytes(spelled, path, context)
  if (!bytes) return { spelled, path, name, read, current: null }

  const chosen = context.draft?.path === path ? context.draft.encoding : undefined
  const current = decodeText(bytes, { ...context.encodings(path), chosen })
  if (!current) throw new Error(`${name} is a binary file. To remove or replace it, delete it with Bash.`)
  return { spelled, path, name, read, current }
}

/** The call that gives `target` the content `text`, in the encoding that it has now. */
export function proposeChange(
  target: ChangeTarget,
  text: string,
  report: string,
  context: ToolContext,
): Promise<PreparedCall> {
  return proposeChanges([{ target, text }], report, context)
}

/** The call that makes all of `edits`, or none. Each is for another file. */
export async function proposeChanges(
  edits: readonly FileEdit[],
  report: string,
  { workspace: { files } }: ToolContext,
): Promise<PreparedCall> {
  const planned = await Promise.all(edits.map(async (edit) => ({ ...edit, change: await planChange(edit) })))
  const changes = planned.map(({ change }) => change)
  const moved = edits.map(({ movedFrom }) => movedFrom)
  const shown = await Promise.all(edits.filter(({ target }) => !moved.includes(target)).map(showEdit))
  const [first] = shown
  const [seen, ...alsoSeen] = changes.flatMap(({ path, bytes, encoding, isKnown }) =>
    bytes && isKnown ? { path, hash: sha256(bytes), encoding } : [],
  )
  return {
    effects: edits.map(({ target }) => ({
      kind: 'write',
      path: target.path,
      link: files.spelling(target.spelled),
    })),
    proposal: first && edits.length === 1 ? { kind: 'edit', ...first } : { kind: 'patch', files: shown },
    changes,
    async run() {
      for (const { target } of edits) await requireUnchanged(target, files)
      const writes = planned.map(({ target, change, movedFrom }) => ({
        path: target.path,
        before: target.current?.bytes ?? null,
        after: change.bytes,
        modeFrom: movedFrom?.path,
      }))
      await writeAll(writes, files)
      const details = summarize(edits, shown)
      return { content: report, changes, details, seen, ...(alsoSeen.length > 0 && { alsoSeen }) }
    },
  }
}

export async function showChange(
  name: string,
  before: string | null,
  after: string | null,
): Promise<FileProposal> {
  const diff = { kind: 'text', path: name, before, after } as const
  return { diff, ...(await countChanges(diff)) }
}

async function showEdit({ target, text, movedFrom }: FileEdit): Promise<FileProposal> {
  const shown = await showChange(target.name, (movedFrom ?? target).current?.text ?? null, text)
  return movedFrom ? { ...shown, movedFrom: movedFrom.name } : shown
}

function summarize(edits: readonly FileEdit[], shown: readonly FileProposal[]): ToolOutput['details'] {
  const [first] = edits
  if (!first) return undefined
  return {
    kind: 'edit',
    path: first.target.name,
    created: edits.every(({ target }) => !target.current),
    added: shown.reduce((sum, { added }) => sum + added, 0),
    removed: shown.reduce((sum, { removed }) => sum + removed, 0),
    line: firstChangedLine(first.target.current?.text ?? '', first.text ?? ''),
    ...(edits.every(({ text }) => text === null) && { deleted: true }),
    ...(edits.length > 1 && { paths: edits.map(({ target }) => target.name) }),
  }
}

async function planChange({ target, text, movedFrom }: FileEdit): Promise<PlannedChange> {
  const { path, name } = target
  const { current, read } = movedFrom ?? target
  const change = { path, before: target.current?.text ?? null, after: text }
  if (text === null) return { ...change, bytes: null, isKnown: true }
  if (current && text.includes(CONCEALED) && !current.text.includes(CONCEALED)) {
    throw new Error(
      `${CONCEALED} only stands for a key that you are not shown, and writing it would destroy that key. ` +
        'Nothing was changed. Edit only the other lines.',
    )
  }
  if (current && isNotebookPath(path) && !parseNotebook(text) && parseNotebook(current.text)) {
    throw new Error(
      `After this change ${name} would not be a valid notebook, so nothing was changed. ` +
        'Read it to see its cells and how to edit them.',
    )
  }
  const old = current ?? EMPTY_TEXT
  const bytes = await encodeText(text, old)
  if ('cause' in bytes) throw new Error(explainUnstorable(name, old, bytes))
  if (bytes.length > MAX_EDIT_BYTES) throw tooLarge(name)
  return { ...change, bytes, encoding: namedEncoding(old), isKnown: read === 'fresh' }
}

export function tooLarge(name: string): Error {
  return new Error(
    `Write and Edit stop at ${formatSize(MAX_EDIT_BYTES)}, and ${name} is or would be larger. Use Bash.`,
  )
}

function explainUnstorable(name: string, old: DecodedText, problem: Unstorable): string {
  switch (problem.cause) {
    case 'unfit': {
      const code = problem.character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')
      return (
        `${name} is stored as ${old.encoding}, which cannot hold ${JSON.stringify(problem.character)} (U+${code}). ` +
        'Nothing was changed. Use another character or an escape sequence, or ask the user about converting the file.'
      )
    }
    case 'undecoded':
      return `Nothing was changed, since this edit could damage text in ${name}. ${explainUndecoded(old)}`
    case 'unclear':
      return (
        `Nothing was changed. ${name} has characters that look the same but differ in bytes, and this edit leaves ` +
        'unclear which of them stay. Change less at a time, or use a Bash command that works on bytes.'
      )
  }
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
  throw new ChangedByOthers(
    `${name} was ${current ? 'changed' : 'created'} by someone else meanwhile, so nothing was written. ` +
      'Read it, then redo your change on top.',
  )
}
