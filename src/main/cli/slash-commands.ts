import { engineCommands as commands } from '#contract/commands'
import { EFFORT_NAMES, parseEffort } from '#contract/model-options'
import type { Source } from '#contract/permissions'
import type { Transcript } from '#contract/transcript'
import type { Engine } from '../engine/engine'
import { describeSettingsProblem } from '#contract/problem-text'
import { compact, showContext } from './context-commands'
import { EXTENSION_COMMANDS } from './extension-commands'
import { memoryCommand } from './memory-command'
import { redo, undo } from './undo-commands'
import { UsageError } from './words'

type Address = { root: string; sessionId: string }

export interface SlashOutcome {
  text: string
  ok: boolean
  /** The text goes to stdout even so. */
  isReport?: boolean
}

/** Carries out a command on the session and says what it did. */
export type SlashCommand = (
  engine: Engine,
  at: Address,
  session: { model: string; transcript: Transcript },
) => Promise<SlashOutcome>

function rename(title: string): SlashCommand {
  if (!commands['session.rename'].input.shape.title.safeParse(title).success) {
    throw new UsageError('Give a title of up to 200 characters: coppice -p -c "/rename TITLE"')
  }
  return async (engine, at) => {
    await engine.commands['session.rename']({ ...at, title })
    return { text: `Renamed the session to "${title}".`, ok: true }
  }
}

function chooseModel(model: string): SlashCommand {
  return async (engine, at, session) => {
    if (model) await engine.commands['session.setModel']({ ...at, model })
    return { text: `The session uses ${model || session.model || 'no model yet'}.`, ok: true }
  }
}

function chooseEffort(word: string): SlashCommand {
  const effort = parseEffort(word)
  if (word && effort === undefined) throw new UsageError(`Give /effort one of ${EFFORT_NAMES.join(', ')}.`)
  return async (engine, at, { transcript }) => {
    if (effort !== undefined) await engine.commands['session.setEffort']({ ...at, effort })
    return {
      text: `The session's reasoning effort is ${(word ? effort : transcript.effort) ?? 'auto'}.`,
      ok: true,
    }
  }
}

function addFolder(path: string): SlashCommand {
  if (!path) throw new UsageError('Give a folder: coppice -p "/add-dir FOLDER". For one run, use --add-dir.')
  return async (engine, at) => {
    const added = await engine.commands['permissions.addFolder']({ ...at, path, scope: 'local' })
    return { text: `Added ${added} to this project's workspace.`, ok: true }
  }
}

const listPermissions: SlashCommand = async (engine, at) => {
  const { rules, folders, problems, sandbox } = await engine.commands['permissions.view'](at)
  const sourceOf = ({ scope, file }: Source): string => file ?? scope
  const lines = [
    ...rules.map(
      (rule) =>
        `${rule.list}\t${rule.text}\t${sourceOf(rule)}${rule.ignored ? ` (ignored: ${rule.ignored})` : ''}`,
    ),
    ...folders.map((folder) => `folder\t${folder.path}\t${sourceOf(folder)}`),
    ...problems.map((problem) => `problem\t${describeSettingsProblem(problem)}`),
    `sandbox\t${sandbox.kind === 'none' ? `none (${sandbox.why}) ${sandbox.detail}`.trim() : sandbox.kind}`,
  ]
  return { text: lines.join('\n'), ok: !problems.some(({ isBlocking }) => isBlocking) }
}

/** `null` for a task that is no command, such as one that starts with a path. */
export function slashCommandOf(task: string, isResuming: boolean): SlashCommand | null {
  const [, name, argument = ''] = /^\/([a-z-]+)(?:\s+(.*))?$/s.exec(task.trim()) ?? []
  switch (name) {
    case 'rename':
      return rename(argument)
    case 'model':
      return chooseModel(argument)
    case 'effort':
      return chooseEffort(argument)
    case 'context':
      return argument ? null : showContext
    case 'compact':
      if (!isResuming) throw new UsageError('/compact needs a session. Add --continue or --resume ID.')
      return compact(argument)
    case 'add-dir':
      return addFolder(argument)
    case 'permissions':
    case 'allowed-tools':
    case 'sandbox':
      return argument ? null : listPermissions
    case 'memory':
      return memoryCommand(argument)
    case 'plan':
      throw new UsageError('/plan is for the window. With -p, use --permission-mode plan.')
    case 'undo':
    case 'redo':
      if (argument) throw new UsageError(`/${name} takes nothing after it. Run it again to go further back.`)
      if (!isResuming) throw new UsageError(`/${name} needs a session. Add --continue or --resume ID.`)
      return name === 'undo' ? undo : redo
    case 'rewind':
    case 'checkpoint':
      throw new UsageError(`/${name} is for the window. With -p, use /undo.`)
    case 'fork':
    case 'branch':
      throw new UsageError(`/${name} is for the window. With -p, use --fork-session.`)
    case 'clear':
    case 'new':
    case 'reset':
      throw new UsageError(`/${name} is for the window. Each -p run without -c or -r starts a new session.`)
    case 'resume':
    case 'continue':
      throw new UsageError(`/${name} is for the window. With -p, use --continue or --resume ID.`)
    default:
      return (
        (!argument && name && Object.hasOwn(EXTENSION_COMMANDS, name) && EXTENSION_COMMANDS[name]) || null
      )
  }
}
