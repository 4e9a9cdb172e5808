import type { InstructionScope } from '#contract/memory'
import { INSTRUCTION_PROBLEMS } from '#contract/problem-text'
import initNote from '#resources/prompts/init.md?raw'
import memoryNote from '#resources/prompts/memory.md?raw'
import type { Instructions } from '../settings/instruction-reader'
import type { MemoryIndex } from '../settings/memory-files'

const HEADINGS: Record<InstructionScope, string> = {
  policy: "The organisation's instructions",
  user: "The user's instructions for all projects",
  project: 'Project instructions',
  local: "The user's own instructions for this project",
}

export const MEMORY_OFF_TEXT = 'The user has turned memory off. Do not read or write the memory folder.'

function sectionOf(one: Instructions): string {
  if ('problem' in one) {
    const advice = one.problem === 'too-large' ? ', so read the parts that you need' : ''
    return `${one.file} was not loaded: ${INSTRUCTION_PROBLEMS[one.problem]}${advice}.`
  }
  const reach = one.globs.length > 0 ? `, for ${one.globs.join(', ')}` : ''
  return `${HEADINGS[one.scope]} from ${one.file}${reach}:\n\n${one.text}`
}

export function instructionsText(files: readonly Instructions[], replacesEarlier: boolean): string {
  const change = files.length > 0 ? 'have changed. These replace the earlier ones.' : 'have been removed.'
  return [...(replacesEarlier ? [`The project instructions ${change}`] : []), ...files.map(sectionOf)].join(
    '\n\n',
  )
}

export function nestedInstructionsText(files: readonly Instructions[]): string {
  return [
    'These instructions apply to files that you have just read or changed. Where they differ from broader ones, the nearest file wins.',
    ...files.map(sectionOf),
  ].join('\n\n')
}

export function memoryText(folder: string, index: (MemoryIndex & { isCut: boolean }) | null): string {
  const note = memoryNote.replace('{{folder}}', () => folder).trim()
  if (!index?.text) return `${note}\n\nNothing is saved yet.`
  return [
    note,
    index.isInherited
      ? `There is no MEMORY.md yet. Another agent kept these notes in ${index.file}. Never write in that folder. When you create MEMORY.md, carry over what is still true:`
      : 'MEMORY.md holds:',
    index.text,
    ...(index.isCut
      ? ['[The rest was cut off. Read the file for it, and move details into topic files.]']
      : []),
  ].join('\n\n')
}

export function initText(): string {
  return initNote.trim()
}
