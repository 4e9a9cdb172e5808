import { quoteForShell } from '../../system/shell/quote'
import { fillVariables, splitWords } from '../words'
import type { Skill } from './skill'

const INLINE_COMMAND = /^```!\s*\n([\s\S]*?)\n```[ \t]*$|(?<![^\s(])!`([^`\n]+)`/gm
const PLACEHOLDER = /\$ARGUMENTS\[(\d+)\]|\$(\d+)(?![.,]\d)|\$([A-Za-z_]\w*)/g

interface Expansion {
  args: string
  variables: Record<string, string>
  /** Gives a command's output, or throws. */
  run: (command: string) => Promise<string>
}

/** Where the command has opened a quote, the quote is closed around the value, which could otherwise close it. */
function quoteArguments(words: readonly string[], before: string): string {
  const open = /^(?:[^"'\\]|\\.|"(?:[^"\\]|\\.)*"|'[^']*')*(["'])?/s.exec(before)?.[1]
  return open ? open + quoteForShell(words.join(' ')) + open : words.map(quoteForShell).join(' ')
}

/** The body with its arguments and the output of its commands. Neither is searched for more commands. */
export async function expand(
  { body, argumentNames }: Pick<Skill, 'body' | 'argumentNames'>,
  { args, variables, run }: Expansion,
): Promise<string> {
  const words = splitWords(args)
  let isUsed = false
  const filled = (template: string, isCommand: boolean): string => {
    const text = fillVariables(template, variables)
    return text.replace(PLACEHOLDER, (whole, indexed?: string, short?: string, name?: string, offset = 0) => {
      const index = name === undefined ? Number(indexed ?? short) : argumentNames.indexOf(name)
      // `$5` may well be a price or a script's own parameter.
      if (name !== 'ARGUMENTS' && (index < 0 || (short !== undefined && index >= words.length))) return whole
      isUsed = true
      const values = name === 'ARGUMENTS' ? words : words.slice(index, index + 1)
      if (isCommand) return quoteArguments(values, text.slice(0, Number(offset)))
      return name === 'ARGUMENTS' ? args : values.join('')
    })
  }

  let text = ''
  let done = 0
  for (const { 0: whole, 1: block, 2: inline, index } of body.matchAll(INLINE_COMMAND)) {
    text += filled(body.slice(done, index), false) + (await run(filled(block ?? inline ?? '', true)))
    done = index + whole.length
  }
  text += filled(body.slice(done), false)
  return args && !isUsed ? `${text}\n\nARGUMENTS: ${args}` : text
}
