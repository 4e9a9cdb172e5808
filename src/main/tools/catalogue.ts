import type { ToolDefinition } from '../agent/model'
import { askUserQuestionTool } from './ask-user-question'
import { bashTool } from './bash'
import { callTool } from './call-tool'
import { definitionOf } from './definition'
import { editTool } from './edit'
import { globTool } from './glob'
import { grepTool } from './grep'
import { lsTool } from './ls'
import { enterPlanModeTool, exitPlanModeTool } from './plan-mode'
import { readTool } from './read'
import { taskOutputTool } from './task-output'
import { taskStopTool } from './task-stop'
import { todoWriteTool } from './todo-write'
import type { Tool } from './tool'
import { toolSearchTool } from './tool-search'
import { undoTool } from './undo'
import { writeTool } from './write'

export const builtInTools: readonly Tool[] = [
  readTool,
  writeTool,
  editTool,
  lsTool,
  globTool,
  grepTool,
  bashTool,
  taskOutputTool,
  taskStopTool,
  todoWriteTool,
  askUserQuestionTool,
  undoTool,
  enterPlanModeTool,
  exitPlanModeTool,
]

/** The tools of a session, in a fixed order. */
export class ToolCatalogue {
  readonly #definitions: readonly ToolDefinition[]
  readonly #fixed: readonly Tool[]
  readonly #findAdded: () => Promise<readonly Tool[]>
  #added: readonly Tool[] = []

  /** `findAdded` gives the tools that come and go. The model hears of those in a message. */
  constructor(tools: readonly Tool[], findAdded: () => Promise<readonly Tool[]>) {
    const deferred = tools.filter((tool) => tool.deferred)
    this.#fixed = [...tools, toolSearchTool(deferred, () => this.#added), callTool]
    this.#findAdded = findAdded
    this.#definitions = this.#fixed.filter((tool) => !tool.deferred).map(definitionOf)
  }

  /** What each request declares. Deferred tools are only named. */
  get definitions(): ToolDefinition[] {
    return [...this.#definitions, ...this.#added.filter((tool) => !tool.deferred).map(definitionOf)]
  }

  get names(): string[] {
    return [...this.#fixed, ...this.#added].map(({ name }) => name)
  }

  /** Looks again which tools are added, and gives them. */
  async refresh(): Promise<readonly Tool[]> {
    return (this.#added = await this.#findAdded())
  }

  /** `Task` is the old name of `Agent`. */
  find(name: string): Tool | undefined {
    return [...this.#fixed, ...this.#added].find((tool) => tool.name === (name === 'Task' ? 'Agent' : name))
  }
}
