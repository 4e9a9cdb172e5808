import path from 'node:path'
import type { InstructionFile } from '#contract/memory'
import { INSTRUCTION_PROBLEMS } from '#contract/problem-text'
import type { SlashCommand } from './slash-commands'
import { UsageError } from './words'

function lineOf({ file, scope, waitsFor, problem }: InstructionFile): string {
  if (problem) return `left out\t${file}\t${INSTRUCTION_PROBLEMS[problem]}`
  return waitsFor ? `rule\t${file}\t${waitsFor.join(', ')}` : `instructions\t${file}\t${scope}`
}

export function memoryCommand(argument: string): SlashCommand {
  if (!['', 'on', 'off'].includes(argument)) throw new UsageError('Use /memory, /memory on or /memory off.')
  return async ({ commands }, { root }) => {
    if (argument) await commands['memory.setOn']({ root, isOn: argument === 'on' })
    const { isOn, folder, files, inherited, instructions } = await commands['memory.view']({ root })
    const lines = [
      `memory\t${isOn ? 'on' : 'off'}\t${folder}`,
      ...files.map(({ name, bytes }) => `file\t${path.join(folder, name)}\t${bytes} bytes`),
      ...(inherited ? [`inherited\t${inherited}`] : []),
      ...instructions.map(lineOf),
    ]
    return { text: lines.join('\n'), ok: true }
  }
}
