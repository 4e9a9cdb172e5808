import type { EngineCommandName, Handlers } from '#contract/commands'
import { launchSession } from '../../projects/launch'
import type { Projects } from '../../projects/projects'
import { resolveFolder } from '../../system/fs/resolve-folder'

type ProjectCommandName = Extract<
  EngineCommandName,
  `project.${'open' | 'reopen' | 'close' | 'followMoves' | 'status' | 'trust' | 'launch' | 'branch' | 'files'}`
>

interface Client {
  hold(root: string): Promise<void>
  release(root: string): Promise<void>
}

export function projectCommands(projects: Projects, client: Client): Handlers<ProjectCommandName> {
  return {
    async 'project.open'({ path, options }) {
      const root = await resolveFolder(path)
      const moves = await projects.follow(root)
      await projects.open(root, options)
      await client.hold(root)
      return { ...(await projects.status(root)), moves }
    },
    async 'project.reopen'({ root, origin }) {
      await projects.reopen(root, origin)
      await client.hold(root)
    },
    'project.close': ({ root }) => client.release(root),
    'project.followMoves': ({ root }) => projects.follow(root),
    'project.status': ({ root }) => projects.status(root),
    'project.trust': ({ root, items }) => projects.trust(root, items),
    'project.launch': ({ root, launch }) => launchSession(projects, root, launch),
    'project.branch': ({ root }) => projects.get(root).branch(),
    'project.files': ({ root, query }) => projects.get(root).files.complete(query),
  }
}
