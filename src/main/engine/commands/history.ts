import type { EngineCommandName, Handlers } from '#contract/commands'
import { toMarkdown } from '../../history/markdown'
import { History } from '../../projects/history'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'

export function historyCommands(
  projects: Projects,
  services: Services,
  environment: NodeJS.ProcessEnv,
): Handlers<Extract<EngineCommandName, `history.${string}`>> {
  const history = new History(projects, services, environment)
  return {
    'history.search': ({ roots, query }) => history.search(roots, query),
    'history.markdown': (at) =>
      projects.inSession(at, ({ summary: { title }, path }) => ({ title, text: toMarkdown(title, path) })),
    'history.foreign': ({ root }) => history.listForeign(root),
    'history.copy': ({ root, file }) => history.copyForeign(root, file),
  }
}
