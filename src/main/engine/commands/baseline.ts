import type { DomainHandlers, EngineParts } from './parts'

export function baselineCommands({ projects }: EngineParts): DomainHandlers<'baseline'> {
  return {
    'baseline.run': ({ root, sessionId, ...question }) =>
      projects.inSession({ root, sessionId }, ({ baselines }) => baselines.run(question)),
    'baseline.stop': (at) => projects.inSession(at, ({ baselines }) => baselines.stop()),
  }
}
