import { rm } from 'node:fs/promises'
import path from 'node:path'
import type { CommandInput, CommandOutput } from '#contract/commands'
import type { ExtensionProblem, McpServerView } from '#contract/extensions'
import type { TrustItem } from '#contract/permissions'
import { errorMessage, CommandError } from '#contract/errors'
import { REPLACEABLE_COMMANDS } from '#contract/user-commands'
import { formatToolNames } from '../sessions/context/extensions'
import { tokensIn } from '../agent/tokens'
import { saveAgentFile } from '../extensions/agents/agent-file'
import { selectHooks, describeHook } from '../extensions/hooks/hook'
import { sharedServersFile } from '../extensions/mcp/definition'
import { promptViews } from '../extensions/mcp/prompts'
import { addServer, removeServer, serverFile, type ServerLocation } from '../extensions/mcp/saving'
import { type McpServer, STARTUP_MS } from '../extensions/mcp/server'
import { findSkill } from '../extensions/skills/skill'
import { HELP_SKILL } from '../extensions/skills/manual'
import { sanitizeForDisplay } from '../settings/trust-items'
import { createServerTools } from '../tools/mcp'
import { describeTool } from '../tools/pipeline/tool'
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

function listUntrusted({ root, settings }: Project, kind: TrustItem['kind']): ExtensionProblem[] {
  return settings.untrusted
    .filter((item) => item.kind === kind)
    .map(({ file, text }) => ({ file: path.join(root, file), kind: 'untrusted', detail: text }))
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

/** Lists and changes one project's extensions for the user. After a change, the project reads them again. */
export class ExtensionManager {
  constructor(
    private readonly project: Project,
    private readonly services: Services,
  ) {}

  async listSkills(): Promise<CommandOutput<'skills.list'>> {
    const { skills, problems } = await this.project.extensions.current()
    const usable = skills.filter(({ isForUser }) => isForUser)
    const views = skills.map(({ name, description, hint, origin, isForUser, isForModel }) => ({
      name,
      description,
      hint,
      origin,
      isForUser,
      isForModel,
      replaces: REPLACEABLE_COMMANDS.find((command) => findSkill(usable, command)?.name === name),
    }))
    return {
      items: [...views, ...this.project.mcp.all.flatMap(promptViews), HELP_SKILL],
      problems: problems.skills,
    }
  }

  async listAgents(): Promise<CommandOutput<'agents.list'>> {
    const { agents, problems } = await this.project.extensions.current()
    const items = agents.map(({ name, description, prompt, origin, tools = [], model = '' }) => ({
      name,
      description,
      prompt,
      origin,
      tools: tools.join(', '),
      model,
    }))
    return { items, problems: problems.agents }
  }

  async saveAgent({ form, scope, file }: CommandInput<'agents.save'>): Promise<void> {
    const home = scope === 'user' ? this.services.storage.home : path.join(this.project.root, '.costrict')
    if (file) await this.#requireOwnAgent(file)
    await this.#change(saveAgentFile(file || path.join(home, 'agents', `${form.name}.md`), form, !file))
  }

  async deleteAgent(file: string): Promise<void> {
    await this.#requireOwnAgent(file)
    await this.#change(rm(file))
  }

  async listHooks(): Promise<CommandOutput<'hooks.list'>> {
    const project = this.project
    const { hooks, problems } = await project.extensions.current()
    const running = hooks.filter(
      (hook) => selectHooks([hook], project.settings.extensions.hookScopes, hook.event).length > 0,
    )
    const items = running.map((hook) => ({
      event: hook.event,
      matcher: hook.matcher ?? '',
      text: sanitizeForDisplay(describeHook(hook)),
      origin: hook.origin,
      runs: project.hooks.recentRuns(hook),
    }))
    return { items, problems: [...problems.hooks, ...listUntrusted(project, 'hook')] }
  }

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

  async listPlugins(): Promise<CommandOutput<'plugins.list'>> {
    const { plugins, problems } = await this.project.extensions.current()
    return { items: plugins, problems: problems.plugins }
  }

  addPlugin(source: string): Promise<void> {
    return this.#change(this.services.addedPlugins.add(source, this.project.root))
  }

  setPluginOn(id: string, isOn: boolean): Promise<void> {
    return this.#change(this.project.changeSettings((files) => files.setPluginOn(id, isOn)))
  }

  async removePlugin(id: string): Promise<void> {
    // A later plugin of the same name must not start turned on.
    await this.project.changeSettings((files) => files.setPluginOn(id, false))
    await this.#change(this.services.addedPlugins.remove(id))
  }

  get #location(): ServerLocation {
    const { root, family } = this.project
    return { root, origin: family.origin, storage: this.services.storage }
  }

  /** The client names a file, so it has to be one that the client was shown. */
  async #requireOwnAgent(file: string): Promise<void> {
    const { agents } = await this.project.extensions.latest()
    if (!agents.some(({ origin }) => origin.file === file && ['project', 'user'].includes(origin.scope)))
      throw new CommandError('not-ours', file)
  }

  async #change(work: Promise<unknown>): Promise<void> {
    await work
    await this.project.extensions.current()
  }
}
