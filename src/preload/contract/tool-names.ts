export const PATCH_TOOL = 'apply_patch'

/** The other ways to edit. Hooks and subagents' lists of tools that name `Edit` or `Write` cover them too. */
export const COVERED_BY = new Map([
  ['MultiEdit', ['Edit']],
  ['NotebookEdit', ['Edit']],
  [PATCH_TOOL, ['Edit', 'Write']],
])

/** Each built-in tool, with the names that other agents give the same tool. */
const ALIASES: Record<string, string[]> = {
  Read: ['read_file', 'view', 'view_file', 'open_file'],
  Write: ['write_file', 'write_to_file', 'create_file'],
  Edit: ['edit_file', 'str_replace', 'replace', 'search_replace'],
  MultiEdit: [],
  NotebookEdit: ['edit_notebook'],
  [PATCH_TOOL]: [],
  LS: ['list', 'list_dir', 'list_directory', 'list_files'],
  Glob: ['find_files', 'glob_file_search'],
  Grep: ['rg', 'ripgrep', 'grep_search', 'search_file_content'],
  Bash: ['shell', 'shell_command', 'run_shell_command', 'run_command', 'execute_command', 'exec_command'],
  TaskOutput: [],
  TaskStop: [],
  TodoWrite: ['write_todos'],
  AskUserQuestion: [],
  Agent: ['Task'],
  Skill: [],
  WebFetch: [],
  WebSearch: [],
}

/** Leaves out what differs between `read_file`, `readFile` and `ReadFile`. */
export function foldName(name: string): string {
  return name.replaceAll('_', '').toLowerCase()
}

const TOOLS = new Map(
  Object.entries(ALIASES).flatMap(([tool, aliases]) =>
    [tool, ...aliases].map((name) => [foldName(name), tool]),
  ),
)

/** Every name that a rule can have: Coppice's tools, and those of Claude Code and CSC that it lacks. */
export const RULE_TOOLS = [
  ...Object.keys(ALIASES),
  ...`Undo Browser LSP EnterPlanMode ExitPlanMode ToolSearch CallTool ListMcpResourcesTool ReadMcpResourceTool
    AgentOutputTool Artifact BashOutput BashOutputTool Brief Cd Computer Config CronCreate CronDelete CronList
    EndConversation EnterWorktree ExitWorktree KillBash KillShell ListAgents ListMcpResources ListPeers MCPSearch
    Monitor NotebookRead PowerShell PushNotification ReadMcpResource REPL RemoteTrigger ReportFindings
    ScheduleWakeup SendMessage SendUserFile SendUserMessage ShareOnboardingGuide SlashCommand Sleep
    StructuredOutput TaskCreate TaskGet TaskList TaskUpdate TeamCreate TeamDelete TodoRead WaitForMcpServers
    Workflow`.split(/\s+/),
]

/** The built-in tool that a model means by `name`. Any other name stays as it is. */
export function realToolName(name: string): string {
  return TOOLS.get(foldName(name.trim().replace(/^functions\./, ''))) ?? name
}
