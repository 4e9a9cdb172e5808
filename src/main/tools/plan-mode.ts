import { z } from 'zod'
import enterDescription from '#resources/prompts/tools/EnterPlanMode.md?raw'
import exitDescription from '#resources/prompts/tools/ExitPlanMode.md?raw'
import type { Tool } from './pipeline/tool'

/** An edited plan goes back to the model in one result, with the comments. */
const MAX_PLAN_CHARACTERS = 20_000

const nothing = z.object({})
const input = z.object({ plan: z.string().trim().min(1).max(MAX_PLAN_CHARACTERS) })

export const enterPlanModeTool: Tool<z.infer<typeof nothing>> = {
  name: 'EnterPlanMode',
  description: enterDescription,
  input: nothing,
  deferred: true,
  prepare: (_, { planning }) => ({
    effects: [],
    async run() {
      await planning.begin()
      return { content: 'You are in plan mode now.' }
    },
  }),
}

export const exitPlanModeTool: Tool<z.infer<typeof input>> = {
  name: 'ExitPlanMode',
  description: exitDescription,
  input,
  deferred: true,
  prepare: ({ plan: proposed }, { planning }) => ({
    effects: [],
    async run() {
      const answer = await planning.propose(proposed)
      if (!answer) {
        return {
          content: 'Nobody can approve a plan in this run. Give the whole plan as your last reply.',
          details: { kind: 'plan', plan: proposed, comments: '' },
        }
      }
      const { mode } = answer
      const plan = answer.plan.trim() || proposed
      const comments = answer.comments.trim()
      const content = [
        mode
          ? 'The user approved the plan, and plan mode is off. Carry it out now.'
          : 'The user sent the plan back, so plan mode is still on. Revise it and present it again.',
        ...(comments ? [`Their comments:\n${comments}`] : []),
        ...(plan === proposed ? [] : [`They edited it. This version replaces yours:\n${plan}`]),
      ].join('\n\n')
      return { content, details: { kind: 'plan', plan, comments, mode } }
    },
  }),
}
