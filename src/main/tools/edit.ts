import { z } from 'zod'
import description from '#resources/prompts/tools/Edit.md?raw'
import { MAX_EDIT_BYTES } from '../workspace/files'
import { replaceText, type ReplaceOutcome } from '../workspace/replace-text'
import { openForChange, proposeChange, tooLarge } from './file-change'
import { counted } from './file-messages'
import type { Tool } from './tool'

const input = z.object({
  file_path: z.string().min(1),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional(),
})

export const editTool: Tool<z.infer<typeof input>> = {
  name: 'Edit',
  description,
  input,
  async prepare({ file_path, old_string, new_string, replace_all = false }, context) {
    if (old_string === new_string)
      throw new Error('old_string and new_string are the same. Send the changed text.')
    const target = await openForChange(file_path, context)
    const { current, name } = target
    if (old_string === '') {
      if (!current?.text) return proposeChange(target, new_string, `Wrote ${name}.`, context)
      throw new Error(
        `old_string is empty, but ${name} is not. Quote the line next to where the text should go.`,
      )
    }
    if (!current)
      throw new Error(`${name} does not exist. Find the right path with Glob, or create it with Write.`)

    const outcome = replaceText(current.text, {
      oldText: old_string,
      newText: new_string,
      all: replace_all,
      maxLength: MAX_EDIT_BYTES,
    })
    if (outcome.kind === 'too-long') throw tooLarge(name)
    if (outcome.kind === 'absent') throw new Error(absence(name, old_string, outcome.nearest))
    if (outcome.kind === 'ambiguous') throw new Error(ambiguity(name, outcome))
    if (outcome.text === current.text) {
      throw new Error(
        `This edit would leave ${name} as it is, since Edit keeps the file's line endings and indentation ` +
          'style. To change whitespace, quote it exactly; to convert line endings, use Bash.',
      )
    }

    const where = outcome.count === 1 ? 'at' : `in ${counted(outcome.count, 'place')}, starting at`
    const loosely = outcome.loose
      ? ' old_string differed in whitespace, so new_string was indented to fit.'
      : ''
    return proposeChange(
      target,
      outcome.text,
      `Edited ${name} ${where} line ${outcome.line}.${loosely}`,
      context,
    )
  },
}

function absence(name: string, oldString: string, nearest: string | null): string {
  const numbered = /^ *\d+\t/.test(oldString) ? ' Leave out the line numbers that Read adds.' : ''
  const next = nearest
    ? `Copy it from the nearest lines (→ is a tab, · a space):\n${nearest}`
    : 'Nothing like it is there. Read the file again and copy the text from it.'
  return `old_string was not found in ${name}.${numbered} ${next}`
}

function ambiguity(
  name: string,
  { count, lines, loose }: Extract<ReplaceOutcome, { kind: 'ambiguous' }>,
): string {
  const places = `lines ${lines.join(', ')}${count > lines.length ? ', …' : ''}`
  return loose
    ? `old_string is not in ${name} exactly, and apart from whitespace it matches several places (${places}). ` +
        'Copy the whitespace exactly, and add nearby lines to single one out.'
    : `old_string occurs ${count} times in ${name} (${places}). Add nearby lines to single one out, or set replace_all.`
}
