import { judge } from '../agent/judge'
import { latest, seenHash } from '../history/queries'
import { Approvals } from '../tools/pipeline/approval'
import { EditCheck } from '../tools/pipeline/edit-check'
import { ToolPipeline, type PipelineOptions } from '../tools/pipeline/pipeline'
import { WorkspaceFiles } from '../workspace/files/files'
import type { Reporter } from './events/reporter'
import type { Services } from '../projects/services'
import type { Session } from './session'
import { codeServersOf } from './tools'

export function approvalsOf(session: Session, { unattended, secrets }: Services): Approvals {
  const { permissions, questions, recorder, delegation } = session
  return new Approvals({
    access: () => permissions.access(),
    onChange: (listener) => permissions.changes.add(listener),
    ask: unattended
      ? null
      : (request, signal, accept) => {
          session.hooks.notify('permission_prompt', `Coppice needs your permission to use ${request.tool}`)
          const asker = delegation && { callId: delegation.callId, agent: delegation.agent.name }
          return questions.ask({ kind: 'permission', ...request, ...asker }, signal, accept)
        },
    judge: ({ id, tool, input }, { policy, settings }, signal) =>
      judge({
        // A subagent's task was written by a model, and must not pass for the user's words.
        path: delegation
          ? [...delegation.parent.path, ...session.path.filter(({ type }) => type === 'assistant')]
          : session.path,
        callId: id,
        action: { name: tool, input },
        workspace: [policy.root, ...policy.folders],
        settings: settings.autoMode,
        contextWindow: session.context.window,
        openModel: () => session.context.openModel(),
        conceal: (text) => secrets.conceal(text),
        showRetry: (retry) => session.showRetry(id, retry),
        signal,
      }),
    findUnkeepable: ({ effects }, clearance) => session.journal.findUnkeepable(effects, clearance),
    saveRules: (scope, rules) => permissions.addRules(scope, 'allow', rules),
    saveHost: (scope, host) => permissions.addHost(scope, 'allow', host),
    record: (body) => recorder.record(body),
  })
}

function planningOf({ permissions, questions }: Session, unattended: boolean): PipelineOptions['planning'] {
  return (callId, signal) => ({
    async begin() {
      if (unattended) throw new Error('Nobody could approve a plan in this run, so go on without plan mode.')
      await permissions.setMode('plan')
    },
    async propose(plan) {
      if (permissions.mode !== 'plan') throw new Error('Plan mode is off, so just go on with the task.')
      if (unattended) return null
      return permissions.holdPlanMode((approve) =>
        questions.ask({ kind: 'plan', callId, plan }, signal, async ({ mode }) => {
          if (mode) await approve(mode)
        }),
      )
    },
  })
}

/** Joins the tool pipeline to one session. */
export function pipelineOf(
  session: Session,
  { secrets, blobs, unattended }: Services,
  approvals: Approvals,
  reporter: Reporter,
): ToolPipeline {
  const { root, search } = session.project
  return new ToolPipeline({
    catalogue: session.catalogue,
    journal: session.journal,
    hooks: session.hooks,
    editCheck: new EditCheck(codeServersOf(session)),
    undo: session.undo,
    secrets,
    workspace: {
      root,
      files: new WorkspaceFiles(root, async () => (await session.permissions.access()).scratch),
      search,
      jobs: session.jobs,
      blobs,
    },
    approvals,
    record: (body) => session.recorder.record(body),
    resultTokens: () => session.context.resultTokens,
    seenHash: (file) => seenHash(session.path, file),
    encodings: (file) => session.encodings(file),
    isAttended: !unattended,
    replyCalls: () => latest(session.path, 'assistant')?.calls ?? [],
    started: (callId) => reporter.callStarted(callId),
    showOutput: (callId, output) => reporter.showOutput(callId, output),
    askUser: async (callId, choices, signal) =>
      unattended ? null : (await session.questions.ask({ kind: 'choice', callId, choices }, signal)).answers,
    planning: planningOf(session, unattended),
  })
}
