import { z } from 'zod'
import type { Tool } from './pipeline/tool'

/** An edited plan goes back to the model in one result, with the comments. */
const MAX_PLAN_CHARACTERS = 20_000

const nothing = z.object({})
const input = z.object({ plan: z.string().trim().min(1).max(MAX_PLAN_CHARACTERS) })

export const enterPlanModeTool: Tool<z.infer<typeof nothing>> = {
  name: 'EnterPlanMode',
  description: `Switches to plan mode, where you can only read until the user approves a plan. Use it when the user asks for a plan before any change.`,
  input: nothing,
  deferred: true,
  mainOnly: true,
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
  description: `In plan mode, shows the user your finished plan, in Markdown. They can edit it, send it back with comments, or approve it, which ends plan mode.`,
  input,
  deferred: true,
  mainOnly: true,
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
