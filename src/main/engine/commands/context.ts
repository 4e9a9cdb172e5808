import type { Handlers } from '#contract/commands'
import type { contextCommands as declared } from '#contract/context'
import type { Projects } from '../../projects/projects'

export function contextCommands(projects: Projects): Handlers<keyof typeof declared> {
  return {
    'context.view': (at) => projects.inSession(at, ({ context }) => context.view()),
    'context.compact': (at) => projects.inSession(at, ({ context }) => context.compact(at.focus)),
    'context.drop': (at) => projects.inSession(at, ({ context }) => context.drop(at.id)),
    'context.pin': (at) => projects.inSession(at, ({ context }) => context.pin(at.messageId, at.isPinned)),
    'context.editSummary': (at) =>
      projects.inSession(at, ({ context }) => context.editSummary(at.id, at.text)),
  }
}
