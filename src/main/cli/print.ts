import type { EntryOf } from '#contract/entries'
import type { SessionEvent } from '#contract/events'
import { CommandError } from '#contract/errors'
import { createEngine, type Engine } from '../engine/engine'
import { isToolHidden } from '../permissions/rules/tool-rules'
import { launchImages, launchSession } from '../projects/launch'
import { resolveFolder } from '../system/fs/resolve-folder'
import { requireReadable } from '../settings/turn-checks'
import { describeImageError } from '#contract/problem-text'
import { holdYoungHeap } from '../system/young-heap'
import type { Request } from './arguments'
import { decodePipedInput, readPipedInput } from './piped-input'
import { Report } from './report'
import { slashCommandOf } from './slash-commands'
import { extensionWarnings, warningsOf } from './warnings'
import { describeError, describeRetry, tell, UsageError } from './words'
import { reportWorktree } from './worktree-report'

type PrintRequest = Extract<Request, { kind: 'print' }>
type Listen = (listener: (event: SessionEvent) => void) => void

const OLLAMA_WARNING =
  'Ollama gave the model a small context window, and cuts what does not fit. Start it with OLLAMA_CONTEXT_LENGTH=64000 or more.'
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const

function wholeTask(task: string, piped: string): string {
  const text = [task, piped].filter((part) => part.trim()).join('\n\n')
  if (!text) throw new UsageError('Give a task: coppice -p "TASK", or pipe one in.')
  return text
}

function turnEnding(listen: Listen, report: Report): Promise<EntryOf<'turn-end'>> {
  let toldAt = 0
  return new Promise((resolve) => {
    listen((event) => {
      if (event.type === 'entry') {
        report.add(event.entry)
        for (const file of (event.entry.type === 'context' && event.entry.leftOut) || [])
          tell(`${file} was not loaded. To see why: coppice -p /memory`)
        if (event.entry.type === 'turn-end') resolve(event.entry)
      } else if (event.type === 'state') {
        const { retry } = event.state
        if (retry && retry.at !== toldAt) tell(describeRetry(retry))
        toldAt = retry?.at ?? 0
      }
    })
  })
}

async function runTask(
  engine: Engine,
  request: PrintRequest,
  report: Report,
  listen: Listen,
): Promise<number> {
  const { commands, projects } = engine
  const slashCommand = slashCommandOf(request.task, request.launch.resume !== undefined)
  const piped = slashCommand ? null : await readPipedInput(request.task.trim() !== '')

  const images = await launchImages(request.launch, engine.blobs).catch((error: unknown) => {
    throw new UsageError(describeImageError(error) ?? describeError(error))
  })

  const folder = await resolveFolder(process.cwd())
  const opened = await projects.open(folder, request.launch.options)
  const text = piped
    ? wholeTask(request.task, decodePipedInput(piped, opened.settings.encoding))
    : request.task
  if (!slashCommand) requireReadable(opened.settings)

  const at = await launchSession(projects, folder, request.launch)
  const { root } = at
  const { settings, family } = projects.sessionsOf(root).project
  const toolNames = await projects.inSession(at, async ({ catalogue }) => {
    if (!slashCommand) await catalogue.refresh()
    return catalogue.names
  })
  if (!slashCommand)
    for (const warning of await extensionWarnings(projects.sessionsOf(root).project)) tell(warning)
  for (const warning of warningsOf(settings, request.launch.options, toolNames)) tell(warning)
  if (root !== folder) await reportWorktree(family.worktrees, root)
  const { transcript, state } = await commands['session.subscribe'](at)
  if (state.heldElsewhere) throw new CommandError('session-held', at.sessionId)
  await projects.inSession(at, ({ recorder }) => {
    if (recorder.hasFoundDamage)
      tell(
        `Part of ${recorder.log.file} is damaged. The rest is used. Changes recorded in that part cannot be undone.`,
      )
  })
  const model = await engine.models.resolve(transcript.model)
  const tools = toolNames.filter((name) => !isToolHidden(name, settings.rules))
  report.begin(at.sessionId, { cwd: root, model, tools, permissionMode: state.mode })
  if (slashCommand) {
    // The tokens of a summary count.
    listen((event) => event.type === 'entry' && event.entry.type === 'summary' && report.add(event.entry))
    const outcome = await slashCommand(engine, at, { model, transcript })
    if (outcome.isReport && request.format === 'text')
      return report.succeed(outcome.text) + Number(!outcome.ok)
    return outcome.ok ? report.succeed(outcome.text) : report.fail(outcome.text)
  }

  // Loading has grown it enough. The process ends with the turn, so nothing lets go.
  holdYoungHeap()
  const ending = turnEnding(listen, report)
  const stop = (): void => void commands['session.stop'](at)
  for (const signal of STOP_SIGNALS) process.once(signal, stop)
  // The reader has gone, as after `| head`.
  process.stdout.on('error', stop)
  await commands['session.send']({ ...at, text, images, when: 'now' })
  const ended = await ending
  if (engine.models.isCrampedByOllama) tell(OLLAMA_WARNING)
  return report.endTurn(ended)
}

/** Runs one turn without a window and gives the exit code. */
export async function print(request: PrintRequest): Promise<number> {
  const report = new Report(request.format, request.verbose)
  let listener: ((event: SessionEvent) => void) | undefined
  const engine = createEngine({
    environment: process.env,
    unattended: true,
    loginShell: false,
    onEvent: (event) => event.type === 'session' && listener?.(event.event),
    onSetAside: (file) => tell(`A file could not be understood and was set aside as ${file}`),
  })
  try {
    return await runTask(engine, request, report, (next) => (listener = next))
  } catch (error) {
    if (error instanceof UsageError) throw error
    return report.fail(describeError(error))
  } finally {
    await engine.close()
  }
}
