import { fenced } from '#contract/fenced'
import { CommandError } from '#contract/errors'
import type { ViewRequest } from '../../terminal/protocol'
import type { Environment } from '../../system/shell/environment'
import type { DomainHandlers, EngineParts } from './parts'

export function terminalCommands({
  projects,
  services,
  usersEnvironment,
}: EngineParts): DomainHandlers<'terminal'> {
  function createEnvironment(root: string): () => Promise<Environment> {
    const project = projects.getTrusted(root)
    return async () => ({ ...(await usersEnvironment()), ...(await project.portVariables()) })
  }

  /** Keys and acknowledgements may still be on their way to a terminal that has been closed. */
  function send({ root, id }: { root: string; id: string }, request: ViewRequest): void {
    projects.get(root).terminals.find(id)?.send(request)
  }

  return {
    'terminal.list': ({ root }) => projects.get(root).terminals.list(),
    'terminal.open': ({ root }) => projects.get(root).terminals.open(createEnvironment(root)),
    'terminal.restart'({ root, id }) {
      const terminal = projects.get(root).terminals.find(id)
      if (!terminal) throw new CommandError('terminal-missing', '')
      return terminal.start(createEnvironment(root))
    },
    'terminal.close': ({ root, id }) => projects.get(root).terminals.closeOne(id),
    'terminal.acknowledge': ({ view, characters, ...at }) =>
      send(at, { type: 'acknowledge', view, characters }),
    'terminal.resize': ({ size, ...at }) => send(at, { type: 'resize', size }),
    'terminal.write': ({ data, isBinary, ...at }) => send(at, { type: 'write', data, isBinary }),
    'terminal.quote'({ text }) {
      const lines = text.replace(/\r\n?/g, '\n').replace(/^\n+/, '').trimEnd()
      return fenced('terminal', services.secrets.conceal(lines.toWellFormed()))
    },
  }
}
