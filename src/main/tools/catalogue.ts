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
  /** What each request declares. Deferred tools are only named, in `ToolSearch`'s description. */
  readonly definitions: readonly ToolDefinition[]
  readonly #byName: Map<string, Tool>

  constructor(tools: readonly Tool[]) {
    const all: Tool[] = [...tools, toolSearchTool(tools.filter((tool) => tool.deferred)), callTool]
    this.definitions = all.filter((tool) => !tool.deferred).map(definitionOf)
    this.#byName = new Map(all.map((tool) => [tool.name, tool]))
  }

  get names(): string[] {
    return [...this.#byName.keys()]
  }

  find(name: string): Tool | undefined {
    return this.#byName.get(name)
  }
}
