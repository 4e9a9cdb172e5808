import { foldName, PATCH_TOOL, realToolName, type ToolName } from '#contract/tools'
import type { ToolDefinition } from '../agent/model'
import type { BaselineParts } from '../checks/baseline/baseline'
import { findFamily } from '../models/families'
import type { GuardedFetch } from '../system/network/fetch'
import { applyPatchTool } from './apply-patch'
import { askUserQuestionTool } from './ask-user-question'
import { bashTool } from './bash'
import { checkBaselineTool } from './check-baseline'
import { describeTool, type Tool } from './pipeline/tool'
import { editTool, multiEditTool } from './edit'
import { globTool } from './glob'
import { grepTool } from './grep'
import { lsTool } from './ls'
import { notebookEditTool } from './notebook-edit'
import { enterPlanModeTool, exitPlanModeTool } from './plan-mode'
import { readTool } from './read'
import { taskOutputTool, taskStopTool } from './tasks'
import { todoWriteTool } from './todo-write'
import { callTool, toolSearchTool } from './tool-search'
import { undoTool } from './undo'
import { writeTool } from './write'
import { agentTool, type Delegating } from './agent'
import { type BrowserOptions, browserTool } from './browser'
import { lspTool } from './lsp'
import type { EditCheckOptions } from './pipeline/edit-check'
import { type PrepareSkill, skillTool } from './skill'
import { webFetchTool } from './web-fetch'

/** What the built-in tools need from their session. */
interface ToolServices {
  subagents: Delegating
  prepareSkill: PrepareSkill
  /** Absent without a window. */
  browser: BrowserOptions | undefined
  fetch: GuardedFetch
  languageServers: EditCheckOptions
  baseline: BaselineParts
}

/** `ToolCatalogue` adds the first two. The others come and go with the settings. */
type AddedLater = 'ToolSearch' | 'CallTool' | 'WebSearch' | 'ListMcpResourcesTool' | 'ReadMcpResourceTool'

/** The model gets the tools in this order. */
export function createBuiltInTools(services: ToolServices): Tool[] {
  const tools: Record<Exclude<ToolName, AddedLater | 'ReportFindings'>, Tool | undefined> = {
    Read: readTool,
    Write: writeTool,
    Edit: editTool,
    MultiEdit: multiEditTool,
    NotebookEdit: notebookEditTool,
    apply_patch: applyPatchTool,
    LS: lsTool,
    Glob: globTool,
    Grep: grepTool,
    Bash: bashTool,
    TaskOutput: taskOutputTool,
    TaskStop: taskStopTool,
    TodoWrite: todoWriteTool,
    AskUserQuestion: askUserQuestionTool,
    Undo: undoTool,
    CheckBaseline: checkBaselineTool(services.baseline),
    EnterPlanMode: enterPlanModeTool,
    ExitPlanMode: exitPlanModeTool,
    Agent: agentTool(services.subagents),
    Skill: skillTool(services.prepareSkill),
    Browser: services.browser && browserTool(services.browser),
    WebFetch: webFetchTool(services.fetch),
    LSP: lspTool(services.languageServers),
  }
  return Object.values(tools).filter((tool) => tool !== undefined)
}

export class ToolCatalogue {
  readonly #definitions: readonly ToolDefinition[]
  readonly #fixed: readonly Tool[]
  #added: readonly Tool[] = []

  /** `findAdded` gives the tools that come and go. The model learns of them in a message. */
  constructor(
    tools: readonly Tool[],
    private readonly findAdded: () => Promise<readonly Tool[]>,
  ) {
    const deferred = tools.filter((tool) => tool.deferred)
    const unlisted = tools.filter((tool) => tool.unlisted)
    this.#fixed = [...tools, toolSearchTool(deferred, () => [...this.#added, ...unlisted]), callTool]
    this.#definitions = this.#fixed.filter((tool) => !tool.deferred && !tool.unlisted).map(describeTool)
  }

  /** What each request to a model declares. Deferred tools are only named. */
  definitions(modelId: string, isHidden: (name: string) => boolean): ToolDefinition[] {
    const added = this.#added.filter((tool) => !tool.deferred).map(describeTool)
    const all = [...this.#definitions, ...added].filter(({ name }) => !isHidden(name))
    const patch = findFamily(modelId).editTool === 'patch' && !isHidden(PATCH_TOOL) && this.find(PATCH_TOOL)
    if (!patch) return all
    return [...all.filter(({ name }) => name !== 'Edit' && name !== 'Write'), describeTool(patch)]
  }

  get names(): string[] {
    return [...this.#fixed, ...this.#added].filter((tool) => !tool.unlisted).map(({ name }) => name)
  }

  async refresh(): Promise<readonly Tool[]> {
    return (this.#added = await this.findAdded())
  }

  /** Also finds a tool by an alias, or in another letter case if only one fits. */
  find(name: string): Tool | undefined {
    const all = [...this.#fixed, ...this.#added]
    const alike = all.filter((tool) => foldName(tool.name) === foldName(realToolName(name)))
    return alike.length === 1 ? alike[0] : alike.find((tool) => tool.name === name)
  }
}
