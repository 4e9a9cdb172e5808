import { z } from 'zod'
import { type PageCommandName, pageCommands as commands, type Handlers } from '#contract/commands'
import { errorMessage, CommandError } from '#contract/errors'
import { toDiskError } from '../system/fs/disk-error'
import type { Answer } from './page'

function isCommandName(name: unknown): name is PageCommandName {
  return typeof name === 'string' && Object.hasOwn(commands, name)
}

function dispatch(handlers: Handlers<PageCommandName>, name: unknown, input: unknown): unknown {
  if (!isCommandName(name)) throw new CommandError('bad-request', 'unknown command')
  const parsed = commands[name].input.safeParse(input)
  if (!parsed.success) throw new CommandError('bad-request', z.prettifyError(parsed.error))
  // The table ties each name to its input, but the compiler cannot follow that through a union.
  return (handlers[name] as (checked: unknown) => unknown)(parsed.data)
}

export function refusalOf(error: unknown): CommandError {
  return (
    toDiskError(error) ??
    (error instanceof CommandError ? error : new CommandError('internal', errorMessage(error)))
  )
}

/** Answers the page's commands, after checking what each one holds. */
export function answerWith(handlers: Handlers<PageCommandName>): Answer {
  return async (name, input) => {
    try {
      const reply = { ok: true as const, value: await dispatch(handlers, name, input) }
      // Objects are copied one by one, twice over, on their way to the page. A transcript has thousands.
      return name === 'session.subscribe' ? JSON.stringify(reply) : reply
    } catch (error) {
      const { code, detail } = refusalOf(error)
      return { ok: false, code, detail }
    }
  }
}
