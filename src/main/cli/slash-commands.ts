import { commands } from '#contract/commands'
import type { Engine } from '../engine'
import { UsageError } from './words'

type Address = { root: string; sessionId: string }

/** Carries out a command on the session and says what it did. */
export type SlashCommand = (engine: Engine, at: Address, currentModel: string) => Promise<string>

function rename(title: string): SlashCommand {
  if (!commands['session.rename'].input.shape.title.safeParse(title).success) {
    throw new UsageError('Give a title of up to 200 characters: coppice -p -c "/rename TITLE"')
  }
  return async (engine, at) => {
    await engine.commands['session.rename']({ ...at, title })
    return `Renamed the session to "${title}".`
  }
}

function chooseModel(model: string): SlashCommand {
  return async (engine, at, currentModel) => {
    if (model) await engine.commands['session.setModel']({ ...at, model })
    return `The session uses ${model || currentModel || 'no model yet'}.`
  }
}

/** `null` for a task that is no command, such as one that starts with a path. */
export function slashCommandOf(task: string): SlashCommand | null {
  const [, name, argument = ''] = /^\/([a-z]+)(?:\s+(.*))?$/s.exec(task.trim()) ?? []
  switch (name) {
    case 'rename':
      return rename(argument)
    case 'model':
      return chooseModel(argument)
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
