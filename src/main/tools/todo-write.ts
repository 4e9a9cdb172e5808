import { z } from 'zod'
import { todoSchema } from '#contract/results'
import description from '#resources/prompts/tools/TodoWrite.md?raw'
import type { Tool } from './pipeline/tool'

const input = z.object({ todos: z.array(todoSchema).max(100) })

export const todoWriteTool: Tool<z.infer<typeof input>> = {
  name: 'TodoWrite',
  description,
  input,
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
