import { z } from 'zod'
import { errorMessage } from '#contract/errors'
import { MAX_EDIT_BYTES } from '../workspace/files/files'
import { isNotebookPath, parseNotebook, replaceCell } from '../workspace/text/notebook'
import { replaceText, type ReplaceOutcome } from '../workspace/text/replace-text'
import { explainUndecoded } from '../workspace/text/text'
import {
  ChangedByOthers,
  type ChangeTarget,
  openForChange,
  proposeChange,
  readFirst,
  tooLarge,
} from './shared/file-change'
import { counted } from './shared/file-messages'
import type { PreparedCall, Tool, ToolContext } from './pipeline/tool'

const replacement = z.object({
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
})
type Replacement = z.infer<typeof replacement>

const input = z.object({ file_path: z.string().min(1), ...replacement.shape })
const multiInput = z.object({ file_path: z.string().min(1), edits: z.array(replacement).min(1) })

interface Edited {
  text: string
  report: string
}

export const editTool: Tool<z.infer<typeof input>> = {
  name: 'Edit',
  description: `Replaces old_string with new_string in a file. Both are plain text, not patterns. Copy old_string exactly, with its indentation, and with just enough nearby lines to be unique; or set replace_all to change every occurrence. One exact match needs no Read first.

Where Read shows \`12<tab>  return a\`:
Right: old_string \`  return a\`
Wrong: old_string \`12<tab>  return a\`, since the number and its tab are not in the file.`,
  input,
  editedPaths: ({ file_path }) => [file_path],
  hookResponse: ({ input: { old_string, new_string }, filePath, before }) => ({
    filePath,
    oldString: old_string,
    newString: new_string,
    originalFile: before,
  }),
  prepare: ({ file_path, ...edit }, context) =>
    proposeEdit(file_path, context, (target) => applyEdit(target, target.current?.text ?? null, edit)),
}

export const multiEditTool: Tool<z.infer<typeof multiInput>> = {
  name: 'MultiEdit',
  description:
    'Makes several edits to one file, each to the result of the one before. All are made, or none.',
  input: multiInput,
  unlisted: true,
  editedPaths: ({ file_path }) => [file_path],
  prepare: ({ file_path, edits }, context) =>
    proposeEdit(file_path, context, (target) => applyEdits(target, edits)),
}

/**
 * If another process changes the file before the write, an edit that nobody was asked about is applied to the new
 * content. The file is locked by then, and counts as stale, so `old_string` must match exactly and only once.
 */
async function proposeEdit(
  spelled: string,
  context: ToolContext,
  edit: (target: ChangeTarget) => Promise<Edited>,
): Promise<PreparedCall> {
  const propose = async (target: ChangeTarget): Promise<PreparedCall> => {
    const { text, report } = await edit(target)
    return proposeChange(target, text, report, context)
  }
  const first = await openForChange(spelled, context)
  const prepared = await propose(first)
  return {
    ...prepared,
    run: (clearance) =>
      prepared.run(clearance).catch(async (error: unknown) => {
        if (!(error instanceof ChangedByOthers) || !clearance.isUnasked) throw error
        const current = await openForChange(spelled, context)
        // Only the first path was approved and locked.
        if (current.path !== first.path) throw error
        return (await propose({ ...current, read: 'stale' })).run(clearance)
      }),
  }
}

async function applyEdits(target: ChangeTarget, edits: readonly Replacement[]): Promise<Edited> {
  let text = target.current?.text ?? null
  const reports: string[] = []
  for (const [index, edit] of edits.entries()) {
    const edited: Edited = await applyEdit(target, text, edit).catch((error: unknown) => {
      throw new Error(`Edit ${index + 1} of ${edits.length} failed, so none was made. ${errorMessage(error)}`)
    })
    text = edited.text
    reports.push(edited.report)
  }
  return { text: text ?? '', report: reports.join('\n') }
}

async function applyEdit(target: ChangeTarget, text: string | null, edit: Replacement): Promise<Edited> {
  const { name, path } = target
  if (edit.old_string === edit.new_string)
    throw new Error('old_string and new_string are the same. Send the changed text.')
  if (edit.old_string === '') {
    if (!text) return { text: edit.new_string, report: `Wrote ${name}.` }
    throw new Error(
      `old_string is empty, but ${name} is not. Quote the line next to where the text should go.`,
    )
  }
  if (text === null)
    throw new Error(`${name} does not exist. Find the right path with Glob, or create it with Write.`)
  const inCell = isNotebookPath(path) ? await editCell(target, text, edit) : null
  return inCell ?? accept(target, text, edit, replace(text, edit))
}

function replace(text: string, edit: Replacement): ReplaceOutcome {
  const { old_string: oldText, new_string: newText, replace_all: all = false } = edit
  return replaceText(text, { oldText, newText, all, maxLength: MAX_EDIT_BYTES })
}

/** Read shows a notebook as cells, so that is where `old_string` comes from. `null` if no cell has it. */
async function editCell(target: ChangeTarget, original: string, edit: Replacement): Promise<Edited | null> {
  const found = (parseNotebook(original)?.cells ?? [])
    .map((cell, index) => ({ cell, index, outcome: replace(cell.source, edit) }))
    .filter(({ outcome }) => outcome.kind !== 'absent')
  const exact = found.filter(({ cell }) => cell.source.includes(edit.old_string))
  const matches = exact.length > 0 ? exact : found
  if (matches.length === 0) return null
  if (matches.length > 1 && (!edit.replace_all || target.read !== 'fresh' || exact.length === 0)) {
    const ids = matches.map(({ cell }) => cell.id).join(', ')
    const next = readFirst(target) ?? 'Add nearby lines to make it unique, or set replace_all.'
    throw new Error(`old_string is in several cells of ${target.name} (${ids}). ${next}`)
  }
  let text = original
  const reports = matches.map(({ cell, index, outcome }) => {
    const name = `cell ${cell.id} of ${target.name}`
    const edited = accept({ ...target, name }, cell.source, edit, outcome)
    text = replaceCell(text, index, { type: cell.type, source: edited.text })
    return edited.report
  })
  return { text, report: reports.join('\n') }
}

/** One exact match shows that the model knows the text that it replaces. Anything less needs a fresh read. */
function accept(target: ChangeTarget, before: string, edit: Replacement, outcome: ReplaceOutcome): Edited {
  const { name } = target
  const unread = readFirst(target)
  if (outcome.kind === 'too-long') throw tooLarge(name)
  if (outcome.kind === 'applied') {
    throw new Error(
      `This edit seems to be already applied: ${name} has new_string at line ${outcome.line}. Nothing was changed. ` +
        'If you meant another change, Read the file and quote more lines.',
    )
  }
  if (outcome.kind === 'absent') throw new Error(explainAbsent(target, edit.old_string, outcome.nearest))
  if (outcome.kind === 'ambiguous') throw new Error(explainAmbiguous(name, outcome))
  if (unread && outcome.loose) throw new Error(`old_string is not in the file exactly. ${unread}`)
  if (unread && outcome.count > 1)
    throw new Error(`replace_all would change ${outcome.count} places. ${unread}`)
  if (outcome.text === before) {
    throw new Error(
      `This edit is already applied, or would leave ${name} as it is: Edit keeps the file's line endings, ` +
        'indentation style and quotes. To change those, quote them exactly; to convert line endings, use Bash.',
    )
  }

  const where = outcome.count === 1 ? 'at' : `in ${counted(outcome.count, 'place')}, starting at`
  const notes = [
    `Edited ${name} ${where} line ${outcome.line}.`,
    outcome.loose && 'old_string differed in whitespace or quotes, so new_string was fitted to the file.',
    target.read === 'stale' && 'Other parts of the file have changed since you last read it.',
  ]
  return { text: outcome.text, report: notes.filter(Boolean).join(' ') }
}

function explainAbsent(target: ChangeTarget, oldString: string, nearest: string | null): string {
  const numbered = /^ *\d+\t/.test(oldString) ? ' Leave out the line numbers that Read adds.' : ''
  const next = nearest
    ? `Copy it from the nearest lines (→ is a tab, · a space):\n${nearest}`
    : 'No similar text was found. Read the file again and copy the text from it.'
  const undecoded = target.current?.lossless === false ? ` ${explainUndecoded(target.current)}` : ''
  return `old_string was not found in ${target.name}.${numbered}${undecoded} ${readFirst(target) ?? next}`
}

function explainAmbiguous(
  name: string,
  { count, lines, loose }: Extract<ReplaceOutcome, { kind: 'ambiguous' }>,
): string {
  const places = `lines ${lines.join(', ')}${count > lines.length ? ', …' : ''}`
  return loose
    ? `old_string is not in ${name} exactly, and apart from whitespace it matches several places (${places}). ` +
        'Copy the whitespace exactly, and add nearby lines to make it unique.'
    : `old_string occurs ${count} times in ${name} (${places}). Add nearby lines to make it unique, or set replace_all.`
}
