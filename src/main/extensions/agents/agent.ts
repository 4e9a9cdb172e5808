import { isToolName, toolFacts } from '#contract/tools'
import type { ExtensionProblem, Origin } from '#contract/extensions'
import { isRecord } from '#contract/json'
import type { Effort } from '#contract/messages'
import { type Mode, modeSchema } from '#contract/permissions'
import { parseRule } from '#contract/rule-syntax'
import explore from '#resources/agents/explore.md?raw'
import generalPurpose from '#resources/agents/general-purpose.md?raw'
import plan from '#resources/agents/plan.md?raw'
import { matchesWildcards } from '../../permissions/rules/wildcards'
import { type Definition, dropOverridden, Fields } from '../definitions'
import { type Hook, inSubagent, parseHooks } from '../hooks/hook'
import type { Plugin } from '../plugins/plugin'
import { fillVariables } from '../words'

const SCOPE_ORDER: Origin['scope'][] = ['managed', 'flags', 'project', 'user', 'plugin']
const READING_TOOLS = ['Read', 'LS', 'Glob', 'Grep', 'Bash', 'LSP', 'WebFetch', 'WebSearch']
/** Claude Code's other names for the work that a tool of Coppice does. */
const SAME_WORK: Record<string, string | undefined> = {
  BashOutput: 'TaskOutput',
  KillBash: 'TaskStop',
  KillShell: 'TaskStop',
  NotebookRead: 'Read',
  SlashCommand: 'Skill',
}

/** An entry of a list of tools, with the tool's real name. `null` where Coppice has no such tool. */
export function correctToolName(listed: string): string | null {
  const rule = parseRule(listed)
  if (!rule) return null
  const tool = SAME_WORK[rule.tool] ?? rule.tool
  if (!isToolName(tool) && !/^mcp__|\*/.test(tool)) return null
  return rule.specifier ? `${tool}(${rule.specifier})` : tool
}

export interface Agent {
  name: string
  description: string
  origin: Origin
  prompt: string
  /** Absent means all tools. */
  tools?: string[]
  disallowedTools?: string[]
  model?: string
  effort?: Effort | null
  mode?: Mode
  /** The agent can change nothing, whatever the session's mode. */
  isReadOnly?: boolean
  maxTurns?: number
  isBackground?: boolean
  isIsolated?: boolean
  skills?: string[]
  memory?: 'user' | 'project' | 'local'
  hooks?: Hook[]
  /** Definitions of servers that only this agent has, by name. */
  servers?: Record<string, unknown>
}

const origin: Origin = { scope: 'built-in', file: null }
const BUILT_IN: Agent[] = [
  {
    name: 'general-purpose',
    description: 'Carries out a task with all tools',
    origin,
    prompt: generalPurpose.trim(),
  },
  {
    name: 'Explore',
    description: 'Searches and reads the code, and changes nothing',
    origin,
    prompt: explore.trim(),
    tools: READING_TOOLS,
    isReadOnly: true,
  },
  {
    name: 'Plan',
    description: 'Designs a change, and changes nothing',
    origin,
    prompt: plan.trim(),
    tools: READING_TOOLS,
    isReadOnly: true,
  },
]

function parseAgent(
  definition: Definition,
  root: string,
  plugins: readonly Plugin[],
  problems: ExtensionProblem[],
): Agent[] {
  const { origin, body, pathName } = definition
  const fields = new Fields(definition, problems)
  // People keep notes and a README beside their agents.
  if (Object.keys(definition.fields).length === 0 && /readme$/i.test(pathName)) return []
  const description = fields.text('description') ?? fields.reject('description', 'missing')
  if (!description) return []
  const plugin = plugins.find(({ name }) => name === origin.plugin)
  const earlier = problems.length
  const tools = fields.list('tools')
  const disallowedTools = fields.disallowedTools()
  const written = plugin ? undefined : fields.text('permissionMode')?.replace(/^manual$/, 'default')
  const mode = written && (modeSchema.safeParse(written).data ?? fields.reject('permissionMode'))
  const maxTurns = fields.text('maxTurns')
  if (maxTurns && !/^[1-9]\d*$/.test(maxTurns)) fields.reject('maxTurns')
  const isolation = fields.text('isolation')
  if (isolation && !/^(worktree|none)$/.test(isolation)) fields.reject('isolation')
  // An agent whose limits cannot be read does not run.
  if (!disallowedTools || problems.length > earlier) return []
  for (const listed of tools ?? []) {
    if (!correctToolName(listed)) fields.reject(`tools: ${listed}`, 'ignored')
  }
  const agent: Agent = {
    name: (plugin ? `${plugin.name}:` : '') + (fields.text('name') ?? pathName),
    description,
    origin,
    prompt: fillVariables(body, { ...plugin?.textVariables, CLAUDE_PROJECT_DIR: root }),
    tools: tools?.map((listed) => correctToolName(listed) ?? listed),
    disallowedTools,
    model: fields.text('model'),
    effort: fields.effort(),
    maxTurns: maxTurns ? Number(maxTurns) : undefined,
    isBackground: fields.flag('background'),
    isIsolated: isolation === 'worktree',
    skills: fields.list('skills'),
    memory: fields.choice('memory', ['user', 'project', 'local']),
    mode: mode || undefined,
  }
  // As in Claude Code, a plugin's agent brings no mode, hooks or servers.
  if (!plugin) {
    const servers = [fields.raw('mcpServers')]
      .flat()
      .flatMap((inline) => (isRecord(inline) ? Object.entries(inline) : []))
    agent.servers = Object.fromEntries(servers)
    agent.hooks = inSubagent(parseHooks(fields.raw('hooks'), { origin, variables: {} }, problems))
  }
  fields.reportUnread()
  return [agent]
}

/** `given` is the JSON of `--agents`. Where names clash, the narrower scope wins. */
export function parseAgents(
  definitions: readonly Definition[],
  given: Record<string, Record<string, unknown>>,
  root: string,
  plugins: readonly Plugin[],
  problems: ExtensionProblem[],
): Agent[] {
  const flagged = Object.entries(given).map(([pathName, { prompt, ...fields }]): Definition => ({
    kind: 'agents',
    pathName,
    fields,
    body: typeof prompt === 'string' ? prompt : '',
    origin: { scope: 'flags', file: '--agents' },
  }))
  const ranked = [...definitions, ...flagged]
    .filter(({ kind }) => kind === 'agents')
    .sort((one, other) => SCOPE_ORDER.indexOf(one.origin.scope) - SCOPE_ORDER.indexOf(other.origin.scope))
  const agents = ranked.flatMap((definition) => parseAgent(definition, root, plugins, problems))
  return dropOverridden([...agents, ...BUILT_IN], ({ prompt }) => prompt, problems)
}

/** A name in a list may be a rule's, as in `Bash(git *)`, or a whole MCP server's. */
export function mayUse(agent: Agent, tool: string): boolean {
  const { tools, disallowedTools = [] } = agent
  const names = (listed: string): boolean => {
    const name = (parseRule(listed)?.tool ?? listed).replace(/(?:__)?\*$/, '')
    return (
      name === '' ||
      name === tool ||
      matchesWildcards(parseRule(listed)?.tool ?? '', tool) ||
      (name.startsWith('mcp') && tool.startsWith(`${name}__`)) ||
      (name === 'MultiEdit' && tool === 'Edit')
    )
  }
  if (disallowedTools.some(names)) return false
  // An editing tool that no list names follows the tools that do the same work.
  const covering = toolFacts(tool).coveredBy
  if (covering && tools?.some(names) !== true) return covering.every((other) => mayUse(agent, other))
  return tools?.some(names) ?? true
}
