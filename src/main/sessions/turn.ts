import type { EntryBody, TurnOutcome } from '#contract/entries'
import { textOf } from '#contract/messages'
import { type TurnFailure, TurnError, errorMessage } from '#contract/errors'
import { DEFAULT_STEP_LIMIT, runLoop } from '../agent/loop'
import type { ReplyListener } from '../agent/model'
import { contextPart } from '../agent/prompt'
import { takeCheckpoint } from '../history/checkpoint'
import { latest } from '../history/queries'
import { missingResults } from '../history/recovery'
import type { Policy } from '../permissions/policy'
import { prepareParser } from '../permissions/shell/grammar'
import { requireReadable } from '../settings/turn-checks'
import type { Settings } from '../settings/settings'
import { continueBriefing, stepBriefing, turnBriefing, worktreeBriefing } from './context/turn-context'
import { agentMentions, extensionBriefing } from './context/extension-context'
import { TurnBlocked } from './hooks'
import { initBriefing, nestedInstructions } from './context/instructions'
import { mentionEntries } from './context/mentions'
import type { Opening } from './runner'
import type { Services } from '../projects/services'
import type { Session } from './session'
import { shellContext } from './context/shell-context'

export interface TurnParts {
  session: Session
  services: Services
  listener: ReplyListener
}

function failureOf(error: unknown): TurnFailure {
  return error instanceof TurnError ? error.failure : { kind: 'internal', detail: errorMessage(error) }
}

/** Whether a run with nobody to ask is likely to start a command, so that getting ready for one pays. */
function mayRunCommands({ rules, defaultMode, sandbox }: Settings): boolean {
  const isAllowed = rules.some(({ list, text }) => list === 'allow' && text.startsWith('Bash'))
  return isAllowed || sandbox.autoAllow.isOn || defaultMode === 'auto' || defaultMode === 'bypassPermissions'
}

/** For a later fork into a worktree. A script's run is not slowed down for that. */
async function checkpointEntries(
  { session: { project, delegation }, services }: TurnParts,
  signal: AbortSignal,
): Promise<EntryBody[]> {
  const { root, git } = project
  if (!git || services.unattended || delegation) return []
  const files = await takeCheckpoint({ ...services, root, git, signal }).catch(() => null)
  return files ? [{ type: 'checkpoint', files }] : []
}

async function work(parts: TurnParts, opening: Opening, signal: AbortSignal): Promise<TurnOutcome> {
  const { session, services } = parts
  const { project, recorder, pipeline, context, hooks, skills, subagents, delegation } = session
  const message = opening.kind === 'message' ? textOf(opening.parts) : null
  const { log } = recorder
  const recordAll = async (bodies: readonly EntryBody[]): Promise<void> => {
    for (const body of bodies) await recorder.record(body)
  }

  const setup = await project.whenFree(signal)
  if (!services.unattended || mayRunCommands(project.settings)) {
    project.tracker.prepare()
    prepareParser()
    void services.shell().then(
      ({ userFunctions }) => userFunctions?.(),
      () => undefined,
    )
  }
  const checkpoint = opening.kind === 'message' ? checkpointEntries(parts, signal) : null
  // Calls stay open when the turn before could not write its results.
  await recordAll(missingResults(log.path))
  await project.extensions.current()
  await project.connectServers()
  // This also finds the secrets that the first briefing and the hooks' output have to hide.
  await session.permissions.access()
  await hooks.beginTurn(message, signal)
  const briefTurn = async (): Promise<void> => {
    await recordAll(await turnBriefing(log.path, project, services, signal))
    await recordAll(await worktreeBriefing(log.path, project, setup))
  }
  const briefStep = async (): Promise<Policy> => {
    const { policy, settings } = await session.permissions.access()
    if (services.unattended) requireReadable(settings)
    await recordAll(await nestedInstructions(log.path, project, services))
    await recordAll(
      await stepBriefing(
        log.path,
        project,
        delegation ? { ...policy, mode: 'default' } : policy,
        session.jobs.takeFinished(),
      ),
    )
    await recordAll(await extensionBriefing(session, policy))
    await recordAll([
      ...session.jobWaits.briefing(),
      ...shellContext(log.path, session.jobs.shell),
      ...(await hooks.briefing(signal)),
      ...subagents.briefing(),
    ])
    return policy
  }
  await briefTurn()
  // Mentioned files have to fit too. A model that cannot be opened is reported by the first step.
  await context.target().then(
    ({ model }) => context.noteWindow(model),
    () => undefined,
  )
  if (opening.kind === 'continue') await recordAll(continueBriefing(log.path))
  else if (message !== null && !delegation) {
    await recordAll([
      ...initBriefing(message),
      ...(await mentionEntries(message, session, signal)),
      ...(await agentMentions(message, project)),
    ])
    await skills.runTyped(message, signal)
  }

  const compactor = context.compactor(() => briefTurn().then(briefStep), signal)
  return runLoop({
    tools: pipeline,
    listener: parts.listener,
    stepLimit: (delegation ? delegation.agent.maxTurns : project.options.maxTurns) ?? DEFAULT_STEP_LIMIT,
    signal,
    async record(reply) {
      // It is taken while the model thinks, and has to be whole before any call runs.
      await recordAll((await checkpoint)?.splice(0) ?? [])
      await recorder.record({ type: 'assistant', ...reply })
    },
    advise: (text) => recorder.record({ type: 'context', topic: 'advice', parts: [contextPart(text)] }),
    goesOn: async ({ text }, hasActed) =>
      (await subagents.hasMoreToReport(signal)) ||
      (await session.jobWaits.afterReply(text, services.unattended || delegation !== undefined, signal)) ||
      (await hooks.mayNotStop(text, hasActed, signal)) ||
      signal.aborted,
    async nextStep(overflow) {
      const target = await context.target(await briefStep())
      const fitted = await compactor.fit(target, overflow)
      context.noteWindow(target.model, fitted)
      return {
        model: target.model,
        request: {
          ...fitted.request,
          effort:
            skills.active.findLast(({ effort }) => effort)?.effort ??
            latest(log.path, 'effort')?.effort ??
            undefined,
        },
      }
    },
  })
}

/** Runs one turn and logs how it ended. It never rejects. */
export async function playTurn(
  parts: TurnParts,
  opening: Opening,
  signal: AbortSignal,
): Promise<TurnOutcome> {
  const { journal, recorder, skills, subagents, hooks, delegation, jobWaits } = parts.session
  const ending = await work(parts, opening, signal).then(
    (outcome) => ({ outcome }),
    (error: unknown) =>
      error instanceof TurnBlocked
        ? { outcome: 'blocked' as const }
        : { outcome: 'failed' as const, failure: failureOf(error) },
  )
  // After steering the work goes on, in the next turn.
  if (ending.outcome !== 'steered') {
    skills.endTurn()
    await subagents.stopAll()
  }
  if (ending.outcome !== 'done') jobWaits.cancel()
  if (ending.outcome === 'done' && !jobWaits.isWaiting && !delegation && !parts.services.unattended)
    hooks.notify('idle_prompt', 'Coppice is waiting for your input')
  try {
    await journal.settle()
    await recorder.record({ type: 'turn-end', ...ending })
    return ending.outcome
  } catch (error) {
    recorder.showUnrecorded({ type: 'turn-end', outcome: 'failed', failure: failureOf(error) })
    return 'failed'
  }
}
