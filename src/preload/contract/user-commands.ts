/** A built-in slash command. The `/` menu, the palette, help and `coppice -p` all read these rows. */
interface UserCommand {
  /** The English catalogue takes its line from here. */
  description: string
  aliases?: readonly string[]
  /** What may follow the name, as help shows it. Without this field the command takes nothing. */
  argument?: string
  /** The argument is free text, which may have several lines. */
  isMultiline?: true
}

const ROWS = {
  clear: { description: 'Start a new session', aliases: ['new', 'reset'] },
  resume: { description: 'Go back to an earlier session', aliases: ['continue'] },
  rename: { description: 'Rename this session', argument: 'TITLE' },
  model: { description: 'Choose this session’s model', argument: 'ID' },
  effort: { description: 'Set the model’s reasoning effort', argument: 'LEVEL' },
  plan: { description: 'Plan a task before anything changes', argument: 'TASK', isMultiline: true },
  goal: { description: 'Work on a task until the checks pass', argument: 'TASK', isMultiline: true },
  checks: { description: 'See and change the project’s checks' },
  permissions: { description: 'See the permission rules and folders', aliases: ['allowed-tools'] },
  sandbox: { description: 'See the sandbox’s status' },
  'add-dir': { description: 'Add a folder to the workspace', argument: 'FOLDER' },
  memory: { description: 'See memory and the loaded instructions', argument: 'on|off' },
  init: { description: 'Ask the agent to propose an AGENTS.md', argument: 'FOCUS', isMultiline: true },
  compact: { description: 'Summarise the conversation', argument: 'FOCUS', isMultiline: true },
  context: { description: 'See what fills the context' },
  cost: { description: 'See what this session, this project and today have cost', aliases: ['coppice-cost'] },
  skills: { description: 'See the skills and custom commands' },
  agents: { description: 'See the subagents' },
  mcp: { description: 'See the MCP servers and their state' },
  hooks: { description: 'See the hooks' },
  plugins: { description: 'See the plugins', aliases: ['plugin'] },
  review: {
    description: 'Have a fresh subagent review the changes',
    aliases: ['coppice-review'],
    argument: 'FOCUS',
    isMultiline: true,
  },
  undo: { description: 'Undo the file changes of the last turn' },
  redo: { description: 'Redo what the last undo or rewind reverted' },
  rewind: { description: 'Rewind to an earlier message', aliases: ['checkpoint'] },
  fork: { description: 'Continue in a copy of this session', aliases: ['branch'] },
  worktree: { description: 'Start a task in a new worktree', argument: 'TASK', isMultiline: true },
  export: { description: 'Export this conversation as Markdown', argument: 'FILE' },
  help: { description: 'List the commands' },
  doctor: { description: 'Check everything that Coppice needs' },
} satisfies Record<string, UserCommand>

export type UserCommandName = keyof typeof ROWS

export const USER_COMMANDS: Record<UserCommandName, UserCommand> = ROWS
export const USER_COMMAND_NAMES = Object.keys(ROWS) as UserCommandName[]
export const USER_COMMAND_DESCRIPTIONS = Object.fromEntries(
  USER_COMMAND_NAMES.map((name) => [name, ROWS[name].description]),
) as Record<UserCommandName, string>

/** Splits `/name argument`. The name may be a command, a skill, or only the start of a path. */
export function parseSlash(text: string): { name: string; argument: string } | null {
  const [, name, rest = ''] = /^\s*\/(\S+)(.*)$/s.exec(text) ?? []
  return name ? { name, argument: rest.trim() } : null
}

/** Finds a built-in command by its name or an alias, in any letter case. */
export function findUserCommand(word: string): UserCommandName | undefined {
  const wanted = word.toLowerCase()
  return USER_COMMAND_NAMES.find((name) => name === wanted || USER_COMMANDS[name].aliases?.includes(wanted))
}

/** Many users have a skill or custom command with one of these names, and theirs wins. */
export const REPLACEABLE_COMMANDS = ['review', 'goal', 'checks', 'cost']

/** Whether the text runs a skill in place of a built-in command. `listSkills` is called only if it might. */
export async function isReplacedBySkill(
  text: string,
  listSkills: () => Promise<readonly { replaces?: string }[]>,
): Promise<boolean> {
  const name = parseSlash(text)?.name ?? ''
  return REPLACEABLE_COMMANDS.includes(name) && (await listSkills()).some(({ replaces }) => replaces === name)
}

export interface UserCommandCall {
  name: UserCommandName
  argument: string
  /** False when more text follows than the command takes, as in "/new is a route that fails". */
  isWellFormed: boolean
}

/** Returns `null` unless the first word is a built-in command. */
export function parseUserCommand(text: string): UserCommandCall | null {
  const slash = parseSlash(text)
  const name = slash && findUserCommand(slash.name)
  if (!slash || !name) return null
  const { argument } = slash
  const row = USER_COMMANDS[name]
  const isOneLine = !text.trim().includes('\n')
  const isWellFormed = !argument || (row.argument !== undefined && (isOneLine || row.isMultiline === true))
  return { name, argument, isWellFormed }
}
