import { z } from 'zod'
import { todoSchema } from '#contract/results'
import type { Tool } from './pipeline/tool'

const input = z.object({ todos: z.array(todoSchema).max(100) })

export const todoWriteTool: Tool<z.infer<typeof input>> = {
  name: 'TodoWrite',
  description: `Sets the task list that the user sees. Send the whole list each time. Use it for work of three or more steps. Keep one task in_progress, and mark a task completed as soon as it is done and checked, not while its tests still fail.`,
  input,
  editedPaths: () => [],
  prepare: ({ todos }) => ({
    effects: [],
    async run() {
      const done = todos.filter((todo) => todo.status === 'completed').length
      return {
        content: `Task list saved: ${done} of ${todos.length} completed.`,
        details: { kind: 'todos', todos },
      }
    },
  }),
}
