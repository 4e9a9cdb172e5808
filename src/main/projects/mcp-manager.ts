import type { CommandOutput } from '#contract/commands'
import { CommandError, errorMessage } from '#contract/errors'
import type { ExtensionProblem } from '#contract/extensions'
import type { McpServerView, ServerForm } from '#contract/mcp'
import { formatToolNames } from '../sessions/context/extensions'
import { tokensIn } from '../agent/tokens'
import { safeName, type ServerDefinition, sharedServersFile } from '../extensions/mcp/definition'
import { buildEntry, createForm, describeTarget } from '../extensions/mcp/form'
import {
  findEditableScope,
  isInOwnFile,
  removeServer,
  saveServer,
  serverFile,
  type ServerLocation,
} from '../extensions/mcp/saving'
import { type McpServer, STARTUP_MS } from '../extensions/mcp/server'
import { createServerTools } from '../tools/mcp'
import { describeTool } from '../tools/pipeline/tool'
import { sanitizeForDisplay } from '../settings/trust-items'
import { listUntrusted } from './extension-manager'
import type { Project } from './project'
import type { Services } from './services'

function describeServer(server: McpServer, { secrets }: Services, where: ServerLocation): McpServerView {
  const { definition, state, failure, cause, warnings, isLoggedIn, needsLogin, log } = server
  const tools = createServerTools(server)
  return {
    name: definition.name,
    target: sanitizeForDisplay(describeTarget(definition)),
    origin: definition.origin,
    state,
    failure: failure && secrets.conceal(failure),
    cause: cause && { ...cause, detail: secrets.conceal(cause.detail) },
    warnings,
    isLoggedIn,
    needsLogin,
    editing: isInOwnFile(definition, where) ? 'in-place' : findEditableScope(definition) ? 'copy' : null,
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
      items: project.mcp.all.map((server) => describeServer(server, this.services, this.#location)),
      problems: [...problems.mcp, ...listSharedServerProblems(project), ...listUntrusted(project, 'server')],
    }
  }

  findServer(name: string): McpServer {
    const server = this.project.mcp.all.find(({ definition }) => definition.name === name)
    if (!server) throw new CommandError('bad-request', `no server ${name}`)
    return server
  }

  addServer(form: ServerForm): Promise<void> {
    return this.#save(form)
  }

  async readServer(name: string): Promise<ServerForm> {
    const { server, scope } = await this.#findEditable(name)
    return createForm(server, scope)
  }

  async editServer(name: string, form: ServerForm): Promise<void> {
    await this.#save(form, (await this.#findEditable(name)).server)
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

  /** Reads the files again, so that an edit never trusts what somebody else has changed meanwhile. */
  async #findEditable(name: string): Promise<{ server: ServerDefinition; scope: ServerForm['scope'] }> {
    const server = (await this.project.extensions.current()).servers.find((one) => one.name === name)
    if (!server) throw new CommandError('bad-request', `no server ${name}`)
    const scope = findEditableScope(server)
    if (!scope) throw new CommandError('not-ours', server.origin.file ?? name)
    return { server, scope }
  }

  async #save(form: ServerForm, before?: ServerDefinition): Promise<void> {
    const { name, scope, target, clientId, clientSecret } = form
    const { logins } = this.services
    if (name !== before?.key) {
      if (name !== safeName(name)) throw new CommandError('bad-request', `not a name: ${name}`)
      const { servers } = await this.project.extensions.current()
      if (servers.some((one) => one.name === name && one.name !== before?.name))
        throw new CommandError('name-taken', name)
    }
    const entry = buildEntry(form, before)
    if (form.type !== 'stdio' && clientId) {
      // The saved secret follows a corrected address.
      const isMoved = before && before.type !== 'stdio' && before.url !== target
      const secret = clientSecret || (isMoved && (await logins.findClientSecret(before.url, clientId)))
      if (secret) await logins.saveClientSecret(target, clientId, secret)
    }
    // A login holds the client that it was made with.
    const isOtherClient =
      before &&
      before.type !== 'stdio' &&
      (clientSecret || (before.oauth.clientId ?? '') !== (clientId ?? ''))
    if (isOtherClient) await this.findServer(before.name).logout()
    const where = this.#location
    await this.#change(
      this.project.changeSettings((files) =>
        files.savedByUser(serverFile(scope, where), () => saveServer(form, entry, where, before)),
      ),
    )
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
