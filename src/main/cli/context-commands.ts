import { CATEGORY_NAMES } from '#contract/context'
import type { SlashCommand } from './slash-commands'

const NAME_WIDTH = Math.max(...Object.values(CATEGORY_NAMES).map(({ length }) => length))
const BAR_WIDTH = 20
const MAX_SUBJECT_CHARACTERS = 80

function figure(tokens: number): string {
  return tokens.toLocaleString('en-US')
}

export const showContext: SlashCommand = async (engine, at) => {
  const { used, window, compactsAt, categories, results, summary } = await engine.commands['context.view'](at)
  const bar = (tokens: number): string =>
    '#'.repeat(Math.ceil((BAR_WIDTH * tokens) / Math.max(used, window ?? 0)))
  const lines = [
    window === null
      ? `${figure(used)} tokens of context. The size of the model’s window is unknown.`
      : `${figure(used)} of ${figure(window)} tokens (${Math.round((100 * used) / window)}% of context).`,
    ...(compactsAt === null ? [] : [`Compaction starts at ${figure(compactsAt)}.`]),
    '',
    ...categories.map(
      ({ name, tokens }) =>
        `${CATEGORY_NAMES[name].padEnd(NAME_WIDTH)}${figure(tokens).padStart(9)}  ${bar(tokens)}`,
    ),
    ...(results.length > 0 ? ['', 'Largest results'] : []),
    ...results.map(
      ({ tool, subject, tokens }) =>
        `${figure(tokens).padStart(9)}  ${tool} ${subject.replace(/\s+/g, ' ').slice(0, MAX_SUBJECT_CHARACTERS)}`,
    ),
    ...(summary ? ['', 'Summary', summary.text] : []),
  ]
  return { text: lines.join('\n'), ok: true }
}

export function compact(focus: string): SlashCommand {
  return async (engine, at) => {
    const sizes = await engine.commands['context.compact']({ ...at, focus })
    return sizes
      ? { text: `Compacted. The context now holds ${figure(sizes.after)} tokens.`, ok: true }
      : { text: 'Stopped. The conversation is as it was.', ok: false }
  }
}
