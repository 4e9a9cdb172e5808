import type { SkillView } from '#contract/extensions'

export const SLASH_COMMANDS = [
  { name: 'clear', aliases: ['new', 'reset'], takesArgument: false },
  { name: 'resume', aliases: ['continue'], takesArgument: false },
  { name: 'rename', aliases: [], takesArgument: true },
  { name: 'model', aliases: [], takesArgument: true },
  { name: 'effort', aliases: [], takesArgument: true },
  { name: 'plan', aliases: [], takesArgument: true },
  { name: 'permissions', aliases: ['allowed-tools'], takesArgument: false },
  { name: 'sandbox', aliases: [], takesArgument: false },
  { name: 'add-dir', aliases: [], takesArgument: true },
  { name: 'memory', aliases: [], takesArgument: false },
  { name: 'init', aliases: [], takesArgument: true },
  { name: 'compact', aliases: [], takesArgument: true },
  { name: 'context', aliases: [], takesArgument: false },
  { name: 'skills', aliases: [], takesArgument: false },
  { name: 'agents', aliases: [], takesArgument: false },
  { name: 'mcp', aliases: [], takesArgument: false },
  { name: 'hooks', aliases: [], takesArgument: false },
  { name: 'plugins', aliases: ['plugin'], takesArgument: false },
  { name: 'undo', aliases: [], takesArgument: false },
  { name: 'redo', aliases: [], takesArgument: false },
  { name: 'rewind', aliases: ['checkpoint'], takesArgument: false },
  { name: 'fork', aliases: ['branch'], takesArgument: false },
  { name: 'worktree', aliases: [], takesArgument: true },
  { name: 'export', aliases: [], takesArgument: false },
  { name: 'help', aliases: [], takesArgument: false },
  { name: 'doctor', aliases: [], takesArgument: false },
] as const

export type SlashCommand = (typeof SLASH_COMMANDS)[number]

export interface SlashCall {
  name: SlashCommand['name']
  argument: string
}

function namesOf(command: SlashCommand): string[] {
  return [command.name, ...command.aliases]
}

/** `null` for anything that is a message, such as a path or a sentence that starts like a command. */
export function parseSlashCall(text: string): SlashCall | null {
  const [, word = '', rest = ''] = /^\/(\S+)(.*)$/s.exec(text.trim()) ?? []
  const command = SLASH_COMMANDS.find((one) => namesOf(one).includes(word.toLowerCase()))
  // Only a task or a focus runs over several lines.
  if (
    rest.includes('\n') &&
    command?.name !== 'compact' &&
    command?.name !== 'plan' &&
    command?.name !== 'worktree'
  )
    return null
  const argument = rest.trim()
  return command && (command.takesArgument || !argument) ? { name: command.name, argument } : null
}

/** While the box holds only a slash and the start of a name. */
export function typedStart(text: string): string | undefined {
  return /^\/([^\s/]*)$/.exec(text)?.[1]?.toLowerCase()
}

/** A plugin's or a server's prefix need not be typed. A built-in command hides a skill of its name. */
export function matchingSkills(text: string, skills: readonly SkillView[]): SkillView[] {
  const start = typedStart(text)
  const offered = skills.filter(
    ({ name, isForUser }) => isForUser && !SLASH_COMMANDS.some((one) => namesOf(one).includes(name)),
  )
  if (start === undefined) return []
  const matching = offered.filter(({ name }) =>
    [name, ...name.split(/:|__/)].some((part) => part.toLowerCase().startsWith(start)),
  )
  return matching.sort((one, other) => Number(other.name === start) - Number(one.name === start))
}

export function matchingCommands(text: string): SlashCommand[] {
  const start = typedStart(text)
  if (start === undefined) return []
  const byName = SLASH_COMMANDS.filter((one) => one.name.startsWith(start))
  const byAlias = SLASH_COMMANDS.filter((one) => namesOf(one).some((name) => name.startsWith(start)))
  return [...new Set([...byName, ...byAlias])]
}
