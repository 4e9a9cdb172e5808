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
  btw: {
    description: 'Ask a side question that stays out of the conversation',
    argument: 'QUESTION',
    isMultiline: true,
  },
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
  diff: { description: 'See the uncommitted changes' },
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
  status: { description: 'See this session’s model, mode, folder and more' },
  config: { description: 'Open or search the settings', argument: 'SEARCH' },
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

/** A path may be typed in quotes. */
export function unquote(argument: string): string {
  return argument.replace(/^(["'])(.*)\1$/, '$2')
}

/** Finds a built-in command by its name or an alias, in any letter case. */
export function findUserCommand(word: string): UserCommandName | undefined {
  const wanted = word.toLowerCase()
  return USER_COMMAND_NAMES.find((name) => name === wanted || USER_COMMANDS[name].aliases?.includes(wanted))
}

/** Many users have a skill or custom command with one of these names, and theirs wins. */
export const REPLACEABLE_COMMANDS = ['review', 'goal', 'checks', 'cost', 'btw', 'diff', 'status', 'config']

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
  if (name === 'config' && startsWithVerb(argument)) return null
  const isWellFormed = !argument || (row.argument !== undefined && (isOneLine || row.isMultiline === true))
  return { name, argument, isWellFormed }
}

/** The command of `!COMMAND`, which may be empty. `null` for a message, such as `![a picture](a.png)` or `!!! Stop`. */
export function parseShellCommand(text: string): string | null {
  return /^!(?![!=]|\[[^\]\n]*\][([])(.*)$/s.exec(text)?.[1]?.trim() ?? null
}

/** For text that enters the message box without being typed. After a space, `!` starts no command. */
export function escapeShellCommand(text: string): string {
  return parseShellCommand(text) === null ? text : ` ${text}`
}

const ROOT_FOLDERS =
  /^(bin|boot|dev|etc|home|lib|media|mnt|opt|private|proc|root|run|sbin|srv|sys|tmp|usr|var|Applications|Library|Users|Volumes)$/

/** As `parseSlash`, but `null` where the first word is a path, an address or the start of a comment. */
export function parseCommandLike(text: string): ReturnType<typeof parseSlash> {
  const slash = parseSlash(text)
  return slash && /^\p{L}[\p{L}\p{N}_:-]*$/u.test(slash.name) && !ROOT_FOLDERS.test(slash.name) ? slash : null
}

/** Whether the text after `/name` shows that the name is a path or an address, as in "/models is slow". */
export function startsWithVerb(argument: string): boolean {
  return /^((is|are|was|has|does|do|should|can)(n['’]?t)?|returns|gives|shows|throws|fails|crashes|hangs|needs|takes)(?![\w-])|^(返回|报错|满了|打不开|接口|页面|目录)/i.test(
    argument,
  )
}

/** Whether the text after `/name` reads as the rest of a sentence, as in "/login returns a 500". */
export function isSentence(argument: string): boolean {
  const [firstLine = ''] = argument.split('\n', 1)
  return (
    startsWithVerb(firstLine) || firstLine.split(/\s+/).length >= 3 || /\p{Script=Han}{4}/u.test(firstLine)
  )
}

const MAX_SIMILAR = 3
const MAX_COMPARED_CHARACTERS = 100

/** Adding, removing or changing a letter, or swapping two neighbours, is one typo each. */
function countTypos(one: string, other: string): number {
  const rows: number[][] = []
  const read = (i: number, j: number): number => rows[i]?.[j] ?? Infinity
  for (let i = 0; i <= one.length; i++) {
    const row: number[] = (rows[i] = [i])
    for (let j = 1; j <= other.length; j++) {
      const isSwap = one[i - 1] === other[j - 2] && one[i - 2] === other[j - 1]
      row[j] = Math.min(
        read(i - 1, j) + 1,
        read(i, j - 1) + 1,
        read(i - 1, j - 1) + Number(one[i - 1] !== other[j - 1]),
        isSwap ? read(i - 2, j - 2) + 1 : Infinity,
      )
    }
  }
  return read(one.length, other.length)
}

/** The names that `typed` may be a typo of, closest first. With `mayBePart`, also those that hold it. */
export function findSimilar(typed: string, names: readonly string[], mayBePart: boolean): string[] {
  const wanted = typed.toLowerCase().slice(0, MAX_COMPARED_CHARACTERS)
  const allowed = wanted.length > 5 ? 2 : 1
  return [...new Set(names)]
    .map((name) => ({ name, typos: countTypos(wanted, name.toLowerCase()) }))
    .filter(({ name, typos }) => typos <= allowed || (mayBePart && name.toLowerCase().includes(wanted)))
    .sort((one, other) => one.typos - other.typos)
    .slice(0, MAX_SIMILAR)
    .map(({ name }) => name)
}
