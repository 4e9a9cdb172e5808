export const PATCH_TOOL = 'apply_patch'
export const CALL_TOOL = 'CallTool'

/** What rules, hooks, the history and the window must know about a tool. They cannot import its code. */
interface ToolFacts {
  /** The names that other agents give the same tool. */
  aliases?: string[]
  /** As in CSC, a `Read` rule covers every reading tool, and an `Edit` rule every editing tool. */
  family?: 'Read' | 'Edit'
  /** A hook or a subagent's tool list that names these tools covers this one too. */
  coveredBy?: string[]
  /** After a call, the model knows only the lines that it changed. */
  editsPart?: true
  /** The window folds a run of such calls into one row, which counts them under this word. */
  countedAs?: 'read' | 'listed' | 'searched'
  /** The argument that the call's row shows, if that is none of the usual ones. */
  subject?: string
}

/** Every built-in tool. After you add one, the compiler asks for its code and its view. */
const TOOLS = {
  Read: { aliases: ['read_file', 'view', 'view_file', 'open_file'], family: 'Read', countedAs: 'read' },
  Write: { aliases: ['write_file', 'write_to_file', 'create_file'], family: 'Edit' },
  Edit: {
    aliases: ['edit_file', 'str_replace', 'replace', 'search_replace'],
    family: 'Edit',
    editsPart: true,
  },
  MultiEdit: { family: 'Edit', coveredBy: ['Edit'], editsPart: true },
  NotebookEdit: {
    aliases: ['edit_notebook'],
    family: 'Edit',
    coveredBy: ['Edit'],
    editsPart: true,
    subject: 'notebook_path',
  },
  [PATCH_TOOL]: { family: 'Edit', coveredBy: ['Edit', 'Write'] },
  LS: { aliases: ['list', 'list_dir', 'list_directory', 'list_files'], family: 'Read', countedAs: 'listed' },
  Glob: { aliases: ['find_files', 'glob_file_search'], family: 'Read', countedAs: 'searched' },
  Grep: {
    aliases: ['rg', 'ripgrep', 'grep_search', 'search_file_content'],
    family: 'Read',
    countedAs: 'searched',
  },
  Bash: {
    aliases: [
      'shell',
      'shell_command',
      'run_shell_command',
      'run_command',
      'execute_command',
      'exec_command',
    ],
  },
  TaskOutput: {},
  TaskStop: {},
  TodoWrite: { aliases: ['write_todos'] },
  AskUserQuestion: {},
  Undo: {},
  CheckBaseline: { coveredBy: ['Bash'] },
  EnterPlanMode: {},
  ExitPlanMode: {},
  Agent: { aliases: ['Task'] },
  Skill: { subject: 'skill' },
  Browser: {},
  WebFetch: {},
  LSP: {},
  WebSearch: {},
  ListMcpResourcesTool: {},
  ReadMcpResourceTool: {},
  ReportFindings: {},
  ToolSearch: {},
  [CALL_TOOL]: {},
} satisfies Record<string, ToolFacts>

export type ToolName = keyof typeof TOOLS

export function isToolName(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name)
}

/** Empty for a tool that is not built in. */
export function toolFacts(name: string): ToolFacts {
  return isToolName(name) ? TOOLS[name] : {}
}

/** Leaves out what differs between `read_file`, `readFile` and `ReadFile`. */
export function foldName(name: string): string {
  return name.replaceAll('_', '').toLowerCase()
}

const REAL_NAMES = new Map(
  Object.keys(TOOLS).flatMap((tool) =>
    [tool, ...(toolFacts(tool).aliases ?? [])].map((name) => [foldName(name), tool]),
  ),
)

/** Every name that a rule can have: Coppice's tools, and those of Claude Code and CSC that Coppice lacks. */
export const RULE_TOOLS = [
  ...Object.keys(TOOLS),
  ...`AgentOutputTool Artifact BashOutput BashOutputTool Brief Cd Computer Config CronCreate CronDelete CronList
    EndConversation EnterWorktree ExitWorktree KillBash KillShell ListAgents ListMcpResources ListPeers MCPSearch
    Monitor NotebookRead PowerShell PushNotification ReadMcpResource REPL RemoteTrigger
    ScheduleWakeup SendMessage SendUserFile SendUserMessage ShareOnboardingGuide SlashCommand Sleep
    StructuredOutput TaskCreate TaskGet TaskList TaskUpdate TeamCreate TeamDelete TodoRead WaitForMcpServers
    Workflow`.split(/\s+/),
]

/** The built-in tool that a model means by `name`. Any other name stays as it is. */
export function realToolName(name: string): string {
  return REAL_NAMES.get(foldName(name.trim().replace(/^functions\./, ''))) ?? name
}
