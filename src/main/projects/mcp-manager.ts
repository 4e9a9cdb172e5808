import type { CommandInput, CommandOutput } from '#contract/commands'
import { CommandError, errorMessage } from '#contract/errors'
import type { ExtensionProblem } from '#contract/extensions'
import type { McpServerView } from '#contract/mcp'
import { formatToolNames } from '../sessions/context/extensions'
import { tokensIn } from '../agent/tokens'
import { sharedServersFile } from '../extensions/mcp/definition'
import { addServer, removeServer, serverFile, type ServerLocation } from '../extensions/mcp/saving'
import { type McpServer, STARTUP_MS } from '../extensions/mcp/server'
import { createServerTools } from '../tools/mcp'
import { describeTool } from '../tools/pipeline/tool'
import { sanitizeForDisplay } from '../settings/trust-items'
import { listUntrusted } from './extension-manager'
import type { Project } from './project'
import type { Services } from './services'

function describeServer(server: McpServer, { secrets }: Services): McpServerView {
  const { definition, state, failure, isLoggedIn, log } = server
  const tools = createServerTools(server)
  return {
    name: definition.name,
    target: sanitizeForDisplay(
      definition.type === 'stdio' ? [definition.command, ...definition.args].join(' ') : definition.url,
    ),
    origin: definition.origin,
    state,
    failure: failure && secrets.conceal(failure),
    isLoggedIn,
    tools: server.tools.map(({ name }) => name),
    tokens: {
      names: tools.length > 0 ? tokensIn(formatToolNames(tools.map(({ name }) => name))) : 0,
      definitions: tokensIn(JSON.stringify(tools.map(describeTool))),
    },
    log: secrets.conceal(log),
  }
}

/** These problems are found with the settings, but the user looks for them in the list of servers. */
function listSharedServerProblems({ root, settings }: Project): ExtensionProblem[] {
  return settings.problems
    .filter(({ file }) => file === sharedServersFile(root))
    .map(({ file, kind, detail, line }) => ({
      file,
      kind: kind === 'rule' || kind === 'tool' || kind === 'commands' ? 'value' : kind,
      detail: kind === 'syntax' ? `${detail}, line ${line}` : detail,
    }))
}

/** Lists and changes one project's MCP servers for the user. */
export class McpManager {
  constructor(
    private readonly project: Project,
    private readonly services: Services,
  ) {}

  async listServers(): Promise<CommandOutput<'mcp.list'>> {
    const project = this.project
    const { problems } = await project.extensions.current()
    await project.connectServers()
    if (this.services.unattended) await project.mcp.whenReady(STARTUP_MS)
    return {
      items: project.mcp.all.map((server) => describeServer(server, this.services)),
      problems: [...problems.mcp, ...listSharedServerProblems(project), ...listUntrusted(project, 'server')],
    }
  }

  findServer(name: string): McpServer {
    const server = this.project.mcp.all.find(({ definition }) => definition.name === name)
    if (!server) throw new CommandError('bad-request', `no server ${name}`)
    return server
  }

  async addServer(server: Omit<CommandInput<'mcp.add'>, 'root'>): Promise<void> {
    if ((await this.project.extensions.current()).servers.some(({ name }) => name === server.name))
      throw new CommandError('name-taken', server.name)
    const file = serverFile(server.scope, this.#location)
    await this.#change(
      this.project.changeSettings((files) =>
        files.savedByUser(file, () => addServer(server, this.#location)),
      ),
    )
  }

  removeServer(name: string): Promise<void> {
    return this.#change(removeServer(this.findServer(name).definition, this.#location))
  }

  /** Gives the address for the user's browser, if the user has to sign in. */
  login(name: string): Promise<string | null> {
    return this.findServer(name)
      .login()
      .catch((error: unknown) => {
        throw new CommandError('login-failed', errorMessage(error))
      })
  }

  get #location(): ServerLocation {
    const { root, family } = this.project
    return { root, origin: family.origin, storage: this.services.storage }
  }

  async #change(work: Promise<unknown>): Promise<void> {
    await work
    await this.project.extensions.current()
  }
}
