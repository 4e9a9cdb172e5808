import { readCosts, readSessionCost } from '../../history/cost'
import { findPayer } from '../../sessions/billing'
import type { DomainHandlers, EngineParts } from './parts'

export function costCommands({ projects, services: { storage } }: EngineParts): DomainHandlers<'cost'> {
  return {
    'cost.session': (at) =>
      projects.inSession(at, async ({ recorder }) => (await readSessionCost(storage, recorder.log)).total),
    async 'cost.view'(at) {
      const { worktrees } = await projects.get(at.root).family.worktrees.list()
      const roots = worktrees.map(({ root }) => root)
      return projects.inSession(at, async (session) => ({
        ...(await readCosts(storage, findPayer(session).project, roots)),
        session: await readSessionCost(storage, session.recorder.log),
      }))
    },
  }
}
