import type { DomainHandlers, EngineParts } from './parts'

export function inboxCommands({ projects }: EngineParts): DomainHandlers<'inbox'> {
  return {
    'inbox.questions': (at) =>
      projects.inSession(at, ({ questions, permissions }) => ({
        questions: questions.open,
        modes: permissions.modes,
      })),
    'inbox.dismiss': ({ root, sessionId }) => projects.getSessions(root).inbox.dismiss(sessionId),
  }
}
