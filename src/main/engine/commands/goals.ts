import type { Handlers } from '#contract/commands'
import type { goalCommands as table } from '#contract/goals'
import { messageParts } from '#contract/messages'
import type { EngineParts } from './parts'

export function goalCommands({ projects }: EngineParts): Handlers<keyof typeof table | 'checks.status'> {
  const inSession = projects.inSession.bind(projects)
  return {
    'checks.run': (at) => inSession(at, ({ checks }) => checks.runForUser()),
    'checks.status': (at) => inSession(at, ({ checks }) => checks.readStatus()),
    'goal.start': ({ text, images, commands, caps, ...at }) =>
      inSession(at, ({ goals }) => goals.start(messageParts(text, images), { commands, caps })),
    'goal.resume': (at) => inSession(at, ({ goals }) => goals.resume()),
    'goal.cancel': (at) => inSession(at, ({ goals }) => goals.cancel()),
    'goal.accept': (at) => inSession(at, ({ goals }) => goals.accept()),
  }
}
