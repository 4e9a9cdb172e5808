import type { EntryBody, TurnOutcome } from '#contract/entries'
import { textOf } from '#contract/messages'
import { type Failure, FailureError, messageOf } from '#contract/problems'
import { DEFAULT_STEP_LIMIT, runTurn } from '../agent/loop'
import type { ReplyListener } from '../agent/model'
import { takeCheckpoint } from '../history/checkpoint'
import { latest } from '../history/queries'
import { missingResults } from '../history/recovery'
import type { Policy } from '../permissions/policy'
import { prepareParser } from '../permissions/shell/grammar'
import { requireReadable } from '../settings/problem-text'
import type { Settings } from '../settings/settings'
import type { ToolCatalogue } from '../tools/catalogue'
import type { Journal } from '../tools/journal'
import type { ToolPipeline } from '../tools/pipeline'
import type { Jobs } from '../workspace/jobs'
import { continueBriefing, stepBriefing, toolsBriefing, turnBriefing, worktreeBriefing } from './briefing'
import type { SessionContext } from './context'
import { initBriefing, nestedInstructions } from './instructions'
import { mentionEntries } from './mentions'
import type { SessionPermissions } from './permissions'
import type { Project } from './project'
import type { Recorder } from './recorder'
import type { Opening } from './runner'
import type { Services } from './services'

export interface TurnParts {
  project: Project
  services: Services
  recorder: Recorder
  pipeline: ToolPipeline
  permissions: SessionPermissions
  context: SessionContext
  catalogue: ToolCatalogue
  jobs: Jobs
  journal: Journal
  listener: ReplyListener
}

function failureOf(error: unknown): Failure {
  return error instanceof FailureError ? error.failure : { kind: 'internal', detail: messageOf(error) }
}

/** Whether a run with nobody to ask is likely to start a command, so that getting ready for one pays. */
function mayRunCommands({ rules, defaultMode, sandbox }: Settings): boolean {
  const isAllowed = rules.some(({ list, text }) => list === 'allow' && text.startsWith('Bash'))
  return isAllowed || sandbox.autoAllow.isOn || defaultMode === 'auto' || defaultMode === 'bypassPermissions'
}

/** For a later fork into a worktree. A script's run is not slowed down for that. */
async function checkpointEntries(
  { project, services }: TurnParts,
  signal: AbortSignal,
): Promise<EntryBody[]> {
  const { root, git } = project
  if (!git || services.unattended) return []
  const files = await takeCheckpoint({ ...services, root, git, signal }).catch(() => null)
  return files ? [{ type: 'checkpoint', files }] : []
}

async function work(parts: TurnParts, opening: Opening, signal: AbortSignal): Promise<TurnOutcome> {
  const { project, services, recorder, pipeline, context } = parts
  const { log } = recorder
  const recordAll = async (bodies: readonly EntryBody[]): Promise<void> => {
    for (const body of bodies) await recorder.record(body)
  }

  const setup = await project.whenFree(signal)
  if (!services.unattended || mayRunCommands(project.settings)) {
    project.tracker.prepare()
    prepareParser()
  }
  const checkpoint = opening.kind === 'message' ? checkpointEntries(parts, signal) : null
  // Calls stay open when the turn before could not write its results.
  await recordAll(missingResults(log.path))
  const briefTurn = async (): Promise<void> => {
    await recordAll(await turnBriefing(log.path, project, services, signal))
    await recordAll(await worktreeBriefing(log.path, project, setup))
  }
  const briefStep = async (): Promise<Policy> => {
    const { policy, settings } = await parts.permissions.access()
    if (services.unattended) requireReadable(settings)
    await recordAll(await nestedInstructions(log.path, project, services))
    await recordAll(await stepBriefing(log.path, project, policy, parts.jobs.takeFinished()))
    await recordAll(toolsBriefing(log.path, await parts.catalogue.refresh(), policy))
    return policy
  }
  await briefTurn()
  // Mentioned files have to fit too. A model that cannot be opened is reported by the first step.
  await context.target().then(
    ({ model }) => context.noteWindow(model),
    () => undefined,
  )
  await recordAll(
    opening.kind === 'message'
      ? [
          ...initBriefing(textOf(opening.parts)),
          ...(await mentionEntries(textOf(opening.parts), pipeline, signal)),
        ]
      : continueBriefing(log.path),
  )

  const compactor = context.compactor(() => briefTurn().then(briefStep), signal)
  return runTurn({
    tools: pipeline,
    listener: parts.listener,
    stepLimit: project.options.maxTurns ?? DEFAULT_STEP_LIMIT,
    signal,
    async record(reply) {
      // It is taken while the model thinks, and has to be whole before any call runs.
      await recordAll((await checkpoint)?.splice(0) ?? [])
      await recorder.record({ type: 'assistant', ...reply })
    },
    async nextStep(overflow) {
      const target = await context.target(await briefStep())
      const fitted = await compactor.fit(target, overflow)
      context.noteWindow(target.model, fitted)
      return {
        model: target.model,
        request: { ...fitted.request, effort: latest(log.path, 'effort')?.effort ?? undefined },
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
  const ending = await work(parts, opening, signal).then(
    (outcome) => ({ outcome }),
    (error: unknown) => ({ outcome: 'failed' as const, failure: failureOf(error) }),
  )
  try {
    await parts.journal.settle()
    await parts.recorder.record({ type: 'turn-end', ...ending })
    return ending.outcome
  } catch (error) {
    parts.recorder.showUnrecorded({ type: 'turn-end', outcome: 'failed', failure: failureOf(error) })
    return 'failed'
  }
}
