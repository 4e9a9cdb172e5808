import type { Handlers } from '#contract/commands'
import { fenced } from '#contract/fenced'
import { CommandError } from '#contract/errors'
import type { terminalCommands as contract } from '#contract/terminal-commands'
import type { Environment } from '../../system/shell/environment'
import type { Secrets } from '../../system/secrets/secrets'
import type { ViewRequest } from '../../terminal/protocol'
import type { Project } from '../../projects/project'
import type { Projects } from '../../projects/projects'
import type { SubscriptionCommandName } from '../subscriptions'

export function terminalCommands(
  projects: Projects,
  secrets: Secrets,
  ownEnvironment: () => Promise<Environment>,
): Handlers<Exclude<keyof typeof contract, SubscriptionCommandName>> {
  const projectOf = (root: string): Project => projects.sessionsOf(root).project

  function environmentOf(root: string): () => Promise<Environment> {
    const project = projectOf(root)
    if (!project.trusted) throw new CommandError('untrusted', root)
    return async () => ({ ...(await ownEnvironment()), ...(await project.portVariables()) })
  }

  /** Keys and acknowledgements may still be on their way to a terminal that has been closed. */
  function send({ root, id }: { root: string; id: string }, request: ViewRequest): void {
    projectOf(root).terminals.find(id)?.send(request)
  }

  return {
    'terminal.list': ({ root }) => projectOf(root).terminals.list(),
    'terminal.open': ({ root }) => projectOf(root).terminals.open(environmentOf(root)),
    'terminal.restart'({ root, id }) {
      const terminal = projectOf(root).terminals.find(id)
      if (!terminal) throw new CommandError('terminal-missing', '')
      return terminal.start(environmentOf(root))
    },
    'terminal.close': ({ root, id }) => projectOf(root).terminals.closeOne(id),
    'terminal.acknowledge': ({ view, characters, ...at }) =>
      send(at, { type: 'acknowledge', view, characters }),
    'terminal.resize': ({ size, ...at }) => send(at, { type: 'resize', size }),
    'terminal.write': ({ data, isBinary, ...at }) => send(at, { type: 'write', data, isBinary }),
    'terminal.quote'({ text }) {
      const lines = text.replace(/\r\n?/g, '\n').replace(/^\n+/, '').trimEnd()
      return fenced('terminal', secrets.conceal(lines.toWellFormed()))
    },
  }
}
