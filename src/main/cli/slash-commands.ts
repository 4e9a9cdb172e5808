import { commands } from '#contract/commands'
import type { Transcript } from '#contract/transcript'
import type { Engine } from '../engine'
import { redo, undo } from './undo-commands'
import { UsageError } from './words'

type Address = { root: string; sessionId: string }

export interface SlashOutcome {
  text: string
  ok: boolean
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

/** `null` for a task that is no command, such as one that starts with a path. */
export function slashCommandOf(task: string, isResuming: boolean): SlashCommand | null {
  const [, name, argument = ''] = /^\/([a-z]+)(?:\s+(.*))?$/s.exec(task.trim()) ?? []
  switch (name) {
    case 'rename':
      return rename(argument)
    case 'model':
      return chooseModel(argument)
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
      return null
  }
}
