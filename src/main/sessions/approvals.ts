// How a session's calls reach the user, or auto mode's judge, for an approval or an answer.
import { judge } from '../agent/judge'
import { Approvals } from '../tools/pipeline/approval'
import type { Journal } from '../tools/pipeline/journal'
import type { PipelineOptions } from '../tools/pipeline/pipeline'
import type { SessionBase, SessionServices } from './dependencies'
import type { SessionHooks } from './hooks'
import type { SessionModel } from './model'
import type { SessionPermissions } from './permissions'
import type { Questions } from './questions'
import type { Reporter } from './reporter'

interface ApprovalParts extends SessionBase {
  services: Pick<SessionServices, 'secrets'>
  questions: Questions
  permissions: SessionPermissions
  reporter: Pick<Reporter, 'showRetry'>
  hooks: Pick<SessionHooks, 'notify' | 'aroundElicitation'>
  journal: Pick<Journal, 'findUnkeepable'>
  model: SessionModel
}

export function createApprovals(parts: ApprovalParts): Approvals {
  const { role, questions, permissions, recorder, reporter, hooks, journal, model, services } = parts
  return new Approvals({
    access: () => permissions.access(),
    onChange: (listener) => permissions.changes.add(listener),
    ask: role.canAskUser
      ? (request, signal, accept) => {
          hooks.notify('permission_prompt', `Coppice needs your permission to use ${request.tool}`)
          return questions.ask({ kind: 'permission', ...request, ...role.parentCall }, signal, accept)
        }
      : null,
    judge: async ({ id, tool, input }, { policy, settings }, signal) =>
      judge({
        path: role.judgedPath(),
        callId: id,
        action: { name: tool, input },
        workspace: [policy.root, ...policy.folders],
        settings: settings.autoMode,
        contextWindow: (await model.openFor('judge').catch(() => null))?.limits.contextWindow ?? model.window,
        openModel: async () => (await model.openFor('judge')) ?? model.bill(await model.open()),
        conceal: (text) => services.secrets.conceal(text),
        showRetry: (retry) => reporter.showRetry(id, retry),
        signal,
      }),
    findUnkeepable: ({ effects }, clearance) => journal.findUnkeepable(effects, clearance),
    saveRules: (scope, rules) => permissions.addRules(scope, 'allow', rules),
    saveHost: (scope, host) => permissions.addHost(scope, 'allow', host),
    record: (body) => recorder.record(body),
  })
}

/** What the question and plan tools need. */
export function createDialogs(
  parts: ApprovalParts,
): Pick<PipelineOptions, 'isAttended' | 'askUser' | 'elicit' | 'planning'> {
  const { role, questions, permissions, hooks } = parts
  return {
    isAttended: role.canAskUser,
    askUser: async (callId, choices, signal) =>
      role.canAskUser ? (await questions.ask({ kind: 'choice', callId, choices }, signal)).answers : null,
    elicit: (callId) =>
      hooks.aroundElicitation(async (request, signal, accept) => {
        if (!role.canAskUser) return null
        if (request.mode !== 'waiting')
          hooks.notify('elicitation_dialog', `The MCP server ${request.server} needs your input`)
        return questions.ask({ kind: 'elicitation', callId, request, ...role.parentCall }, signal, accept)
      }),
    planning: (callId, signal) => ({
      async begin() {
        if (!role.canAskUser)
          throw new Error('Nobody could approve a plan in this run, so go on without plan mode.')
        await permissions.setMode('plan')
      },
      async propose(plan) {
        if (permissions.mode !== 'plan') throw new Error('Plan mode is off, so just go on with the task.')
        if (!role.canAskUser) return null
        return permissions.holdPlanMode((approve) =>
          questions.ask({ kind: 'plan', callId, plan }, signal, async ({ mode }) => {
            if (mode) await approve(mode)
          }),
        )
      },
    }),
  }
}
