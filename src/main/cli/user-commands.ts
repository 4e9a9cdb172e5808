import { writeFile } from 'node:fs/promises'
import { engineCommands } from '#contract/commands'
import type { EngineClient } from '#contract/engine-client'
import { errorMessage } from '#contract/errors'
import { describeServerWarning } from '#contract/mcp'
import { EFFORT_NAMES, parseEffort } from '#contract/model-options'
import type { Transcript } from '#contract/transcript'
import {
  isSentence,
  parseSlash,
  unquote,
  USER_COMMAND_NAMES,
  USER_COMMANDS,
  type UserCommandCall,
  type UserCommandName,
} from '#contract/user-commands'
import { absolutePath } from '../system/fs/real-path'
import { runChecks, settleGoal } from './checks'
import { formatCosts } from './cost'
import { askSideQuestion, formatConfig, formatDiff, formatStatus, runShellCommand } from './habits'
import {
  formatContext,
  formatExtensions,
  formatFinding,
  formatMemory,
  formatNumber,
  formatPermissions,
  formatSource,
} from './listings'
import { UsageError } from './messages'
import type { CommandOutcome, SessionAddress } from './report'
import { review } from './review'
import { redo, undo } from './undo'

interface Context {
  engine: EngineClient
  at: SessionAddress
  argument: string
  model: string
  transcript: Transcript
  /** Called before work that `session.stop` can end. */
  stopOnSignals: () => void
}

interface Runner {
  /** Where the command does something else than in the window. */
  description?: string
  /** The command acts on an earlier conversation, so it needs `-c` or `-r`. */
  needsSession?: true
  /** `session.stop` ends the command. */
  isStoppable?: true
  /** Returns what is wrong with the argument. It is called before any session or worktree is created. */
  check?: (argument: string) => string | false
  /** A plain text means success. */
  run: (context: Context) => Promise<string | CommandOutcome> | string
}

/**
 * What a user command does without a window. `windowOnly` says what to use instead.
 * `expanded-by-engine` is sent as a message, which the engine turns into a task.
 */
type TextHandler = Runner | { windowOnly: string } | 'expanded-by-engine'

const PERMISSIONS: Runner = {
  async run({ engine, at }) {
    const view = await engine.invoke('permissions.view', at)
    return { text: formatPermissions(view), ok: !view.problems.some(({ isBlocking }) => isBlocking) }
  },
}

const CHECK_COMMANDS: Record<'goal' | 'checks', Runner> = {
  // `print.ts` starts and resumes goals, so only `accept` and `cancel` arrive here.
  goal: {
    needsSession: true,
    check: (action) => !action && 'Give a task: coppice -p "/goal TASK"',
    run: ({ engine, at, argument }) => settleGoal(engine, at, argument),
  },
  checks: {
    description: 'Run the project’s checks',
    isStoppable: true,
    run: ({ engine, at }) => runChecks(engine, at),
  },
}

async function exportSession({ engine, at, argument }: Context): Promise<string | CommandOutcome> {
  const { text } = await engine.invoke('history.markdown', at)
  if (!argument) return text
  const file = absolutePath(process.cwd(), unquote(argument))
  try {
    await writeFile(file, text, { flag: 'wx' })
    return `Exported the conversation to ${file}`
  } catch (error) {
    const next = 'Give the name of a new file in an existing folder, or leave it out to print the Markdown.'
    return { text: `Could not export the conversation: ${errorMessage(error)}\n${next}`, ok: false }
  }
}

function suggest(names: readonly string[]): string {
  return names.length > 0 ? ` Did you mean ${names.join(' or ')}?` : ''
}

/** Throws a `UsageError` for a task that looks like a command and is none. */
export async function requireKnownCommand(engine: EngineClient, root: string, text: string): Promise<void> {
  const similar = await engine.invoke('typed.checkName', { root, text })
  if (!similar) return
  throw new UsageError(
    `There is no command /${parseSlash(text)?.name}.${suggest(similar.map((name) => `/${name}`))} ` +
      'For the list, run: coppice -p /help. To send this text as a task, start it with another word.',
  )
}

/** `null` for a command that needs the window. */
export function describeTextCommand(name: UserCommandName): string | null {
  const handler = TEXT_HANDLERS[name]
  if (typeof handler === 'object' && 'windowOnly' in handler) return null
  return (typeof handler === 'object' && handler.description) || USER_COMMANDS[name].description
}

function formatHelp(): string {
  const lines = USER_COMMAND_NAMES.flatMap((name) => {
    const handler = TEXT_HANDLERS[name]
    const { argument = '' } = USER_COMMANDS[name]
    const description = describeTextCommand(name)
    if (description === null) return []
    const isRequired = typeof handler === 'object' && 'check' in handler && Boolean(handler.check?.(''))
    const usage = `/${name} ${isRequired || !argument ? argument : `[${argument}]`}`
    return `  ${usage.padEnd(23)} ${description}`
  })
  return [
    'Give a task, a skill as "/NAME ARGUMENTS", or one of these:',
    ...lines,
    '  /coppice-help QUESTION  Answer from the manual',
    '  !COMMAND                Run your own command, and keep its output for the agent',
    'For the flags, run: coppice --help',
  ].join('\n')
}

const TEXT_HANDLERS: Record<UserCommandName, TextHandler> = {
  clear: { windowOnly: 'Each -p run without -c or -r starts a new session.' },
  resume: { windowOnly: 'With -p, use --continue or --resume ID.' },
  rename: {
    check: (title) =>
      !engineCommands['session.rename'].input.shape.title.safeParse(title).success &&
      'Give a title of up to 200 characters: coppice -p -c "/rename TITLE"',
    async run({ engine, at, argument: title }) {
      await engine.invoke('session.rename', { ...at, title })
      return `Renamed the session to "${title}".`
    },
  },
  model: {
    async run({ engine, at, argument, model }) {
      const similar = argument ? await engine.invoke('typed.checkModel', { ...at, model: argument }) : null
      if (similar) {
        const text = `The provider does not list ${argument}.${suggest(similar)} To use it anyway, pass --model.`
        return { text, ok: false }
      }
      if (argument) await engine.invoke('session.setModel', { ...at, model: argument })
      return `The session uses ${argument || model || 'no model yet'}.`
    },
  },
  effort: {
    check: (word) =>
      word !== '' && parseEffort(word) === undefined && `Give /effort one of ${EFFORT_NAMES.join(', ')}.`,
    async run({ engine, at, argument, transcript }) {
      const effort = parseEffort(argument)
      if (effort !== undefined) await engine.invoke('session.setEffort', { ...at, effort })
      return `The session's reasoning effort is ${(argument ? effort : transcript.effort) ?? 'auto'}.`
    },
  },
  plan: { windowOnly: 'With -p, use --permission-mode plan.' },
  btw: {
    check: (question) => !question && 'Give a question: coppice -p -c "/btw QUESTION"',
    isStoppable: true,
    run: ({ engine, at, argument }) => askSideQuestion(engine, at, argument),
  },
  diff: { run: ({ engine, at }) => formatDiff(engine, at) },
  status: { run: async ({ engine, at }) => formatStatus(await engine.invoke('status.view', at)) },
  config: {
    description: 'See the main settings, and the files that set them',
    run: async ({ engine, at, argument }) => formatConfig(await engine.invoke('status.view', at), argument),
  },
  permissions: PERMISSIONS,
  sandbox: PERMISSIONS,
  'add-dir': {
    check: (path) => !path && 'Give a folder: coppice -p "/add-dir FOLDER". For one run, use --add-dir.',
    async run({ engine, at, argument: path }) {
      const added = await engine.invoke('permissions.addFolder', { ...at, path, scope: 'local' })
      return `Added ${added} to this project's workspace.`
    },
  },
  memory: {
    check: (word) => !['', 'on', 'off'].includes(word) && 'Use /memory, /memory on or /memory off.',
    async run({ engine, at: { root }, argument }) {
      if (argument) await engine.invoke('memory.setOn', { root, isOn: argument === 'on' })
      return formatMemory(await engine.invoke('memory.view', { root }))
    },
  },
  init: 'expanded-by-engine',
  compact: {
    needsSession: true,
    async run({ engine, at, argument: focus }) {
      const sizes = await engine.invoke('context.compact', { ...at, focus })
      if (!sizes) return { text: 'Stopped. The conversation is unchanged.', ok: false }
      return `Compacted. The context now holds ${formatNumber(sizes.after)} tokens.`
    },
  },
  context: { run: async ({ engine, at }) => formatContext(await engine.invoke('context.view', at)) },
  cost: { run: async ({ engine, at }) => formatCosts(await engine.invoke('cost.view', at)) },
  skills: {
    run: async ({ engine, at }) =>
      formatExtensions(await engine.invoke('skills.list', at), (one) => [
        `/${one.name}`,
        one.description,
        formatSource(one.origin),
      ]),
  },
  agents: {
    run: async ({ engine, at }) =>
      formatExtensions(await engine.invoke('agents.list', at), (one) => [
        one.name,
        one.description,
        formatSource(one.origin),
      ]),
  },
  mcp: {
    run: async ({ engine, at }) =>
      formatExtensions(await engine.invoke('mcp.list', at), (one) => [
        one.name,
        one.state,
        [one.failure ?? `${one.tools.length} tools`, ...one.warnings.map(describeServerWarning)].join(' · '),
        formatSource(one.origin),
      ]),
  },
  hooks: {
    run: async ({ engine, at }) =>
      formatExtensions(await engine.invoke('hooks.list', at), (one) => [
        one.event,
        one.matcher,
        one.text,
        formatSource(one.origin),
      ]),
  },
  plugins: {
    run: async ({ engine, at }) =>
      formatExtensions(await engine.invoke('plugins.list', at), (one) => [
        one.id,
        one.isOn ? 'on' : 'off',
        one.folder || 'not installed',
      ]),
  },
  ...CHECK_COMMANDS,
  review: { run: ({ engine, at, argument }) => review(engine, at, argument) },
  undo: { needsSession: true, run: ({ engine, at, transcript }) => undo(engine, at, transcript) },
  redo: { needsSession: true, run: ({ engine, at }) => redo(engine, at) },
  rewind: { windowOnly: 'With -p, use /undo.' },
  fork: { windowOnly: 'With -p, use --fork-session.' },
  worktree: { windowOnly: 'With -p, use: coppice -p --worktree NAME "TASK"' },
  export: { needsSession: true, run: exportSession },
  help: { run: formatHelp },
  doctor: {
    async run({ engine, at }) {
      const findings = await engine.invoke('doctor.run', at)
      const ok = findings.every(({ status }) => status !== 'failed')
      return { text: findings.map(formatFinding).join('\n'), ok, isReport: true }
    },
  },
}

export type PreparedCommand = (context: Omit<Context, 'argument'>) => Promise<CommandOutcome>

export function prepareShellCommand(command: string): PreparedCommand {
  if (!command) throw new UsageError("Give a command: coppice -p '!COMMAND'")
  return ({ engine, at, stopOnSignals }) => {
    stopOnSignals()
    return runShellCommand(engine, at, command)
  }
}

/** Throws a `UsageError` for a call that cannot run. Returns `null` where the text is to be sent as a message. */
export function prepareCommand(call: UserCommandCall, isResuming: boolean): PreparedCommand | null {
  const { name, argument } = call
  const handler = TEXT_HANDLERS[name]
  if (handler === 'expanded-by-engine') return null
  if ('windowOnly' in handler) throw new UsageError(`/${name} is for the window. ${handler.windowOnly}`)
  if (!call.isWellFormed) {
    const { argument: expected } = USER_COMMANDS[name]
    // "/help me do this" is a task. "/undo 2" is a mistake, which the model must not act on.
    if (!expected && !handler.needsSession && (isSentence(argument) || argument.includes('\n'))) return null
    const takes = expected ? 'takes one line' : 'takes nothing after it'
    throw new UsageError(`/${name} ${takes}. To send this text as a task, start it with another word.`)
  }
  if (handler.needsSession && !isResuming)
    throw new UsageError(`/${name} needs a session. Add --continue or --resume ID.`)
  const problem = handler.check?.(argument)
  if (problem) throw new UsageError(problem)

  return async (context) => {
    if (handler.isStoppable) context.stopOnSignals()
    const outcome = await handler.run({ ...context, argument })
    return typeof outcome === 'string' ? { text: outcome, ok: true } : outcome
  }
}
