import { z } from 'zod'
import type { Agent } from '../extensions/agents/agent'
import type { Tool, ToolOutput } from './pipeline/tool'

const input = z.object({
  description: z.string().describe('In a few words'),
  prompt: z.string().min(1),
  subagent_type: z.string().optional(),
  model: z.string().optional(),
  run_in_background: z.boolean().optional(),
  isolation: z.enum(['worktree']).optional(),
})

export interface Task {
  agent: Agent
  title: string
  prompt: string
  model?: string
  isBackground?: boolean
  isIsolated?: boolean
}

export interface Delegating {
  /** Throws a message for the model if there is no such agent. */
  find(name: string): Promise<Agent>
  run(task: Task, callId: string, signal: AbortSignal): Promise<ToolOutput>
}

export function agentTool(subagents: Delegating): Tool<z.infer<typeof input>> {
  return {
    name: 'Agent',
    description: `Gives a task to a subagent, which starts with a fresh context and returns only its report. Use it for broad searches and independent work; several calls in one reply run in parallel. It sees nothing of this conversation, so put all it needs in the prompt. subagent_type: Explore or Plan (both read-only), general-purpose (default), or one that you were told of.`,
    input,
    mainOnly: true,
    // Each of the subagent's own calls passes the pipeline, so this call itself changes nothing.
    readOnly: true,
    async prepare(
      { description: title, prompt, subagent_type, model, run_in_background, isolation },
      { callId, signal },
    ) {
      const agent = await subagents.find(subagent_type || 'general-purpose')
      const isIsolated = isolation === 'worktree' || agent.isIsolated
      const isBackground = run_in_background ?? agent.isBackground
      const task = { agent, title, prompt, model, isBackground, isIsolated }
      return {
        effects: [{ kind: 'agent', type: agent.name, isIsolated }],
        run: () => subagents.run(task, callId, signal),
      }
    },
  }
}
