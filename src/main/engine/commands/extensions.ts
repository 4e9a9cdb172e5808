import { rm } from 'node:fs/promises'
import path from 'node:path'
import type { Handlers } from '#contract/commands'
import type { extensionCommands as declared, ExtensionProblem, McpServerView } from '#contract/extensions'
import type { TrustItem } from '#contract/permissions'
import { errorMessage, CommandError } from '#contract/errors'
import { applyEntries, emptyTranscript } from '#contract/transcript'
import { formatToolNames } from '../../sessions/context/extensions'
import { tokensIn } from '../../agent/tokens'
import { saveAgentFile } from '../../extensions/agents/agent-file'
import { selectHooks, describeHook } from '../../extensions/hooks/hook'
import { sharedServersFile } from '../../extensions/mcp/definition'
import { promptViews } from '../../extensions/mcp/prompts'
import { addServer, removeServer, serverFile, type ServerLocation } from '../../extensions/mcp/saving'
import { type McpServer, STARTUP_MS } from '../../extensions/mcp/server'
import { HELP_SKILL } from '../../extensions/skills/manual'
import { sanitizeForDisplay } from '../../settings/trust-items'
import { createServerTools } from '../../tools/mcp'
import { describeTool } from '../../tools/pipeline/tool'
import type { Project } from '../../projects/project'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import type { ServiceCaller } from '../client-services'

function serverView(server: McpServer, { secrets }: Services): McpServerView {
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

export function extensionCommands(
  projects: Projects,
  services: Services,
  client: ServiceCaller,
): Handlers<keyof typeof declared> {
  const { storage, addedPlugins } = services
  const of = (root: string): Project => projects.sessionsOf(root).project
  const whereIn = (root: string): ServerLocation => ({ root, origin: of(root).family.origin, storage })
  function serverIn(root: string, name: string): McpServer {
    const server = of(root).mcp.all.find(({ definition }) => definition.name === name)
    if (!server) throw new CommandError('bad-request', `no server ${name}`)
    return server
  }
  /** The window names a file, so it has to be one that it was shown. */
  async function agentFile(root: string, file: string): Promise<string> {
    const { agents } = await of(root).extensions.latest()
    if (!agents.some(({ origin }) => origin.file === file && ['project', 'user'].includes(origin.scope)))
      throw new CommandError('not-ours', file)
    return file
  }
  async function changing(root: string, change: Promise<unknown>): Promise<void> {
    await change
    await of(root).extensions.current()
  }

  return {
    async 'skills.list'({ root }) {
      const { skills, problems } = await of(root).extensions.current()
      const views = skills.map(({ name, description, hint, origin, isForUser, isForModel }) => ({
        name,
        description,
        hint,
        origin,
        isForUser,
        isForModel,
      }))
      return {
        items: [...views, ...of(root).mcp.all.flatMap(promptViews), HELP_SKILL],
        problems: problems.skills,
      }
    },

    async 'agents.list'({ root }) {
      const { agents, problems } = await of(root).extensions.current()
      const items = agents.map(({ name, description, prompt, origin, tools = [], model = '' }) => ({
        name,
        description,
        prompt,
        origin,
        tools: tools.join(', '),
        model,
      }))
      return { items, problems: problems.agents }
    },
    async 'agents.save'({ root, form, scope, file }) {
      const home = scope === 'user' ? storage.home : path.join(root, '.costrict')
      await changing(
        root,
        saveAgentFile(
          file ? await agentFile(root, file) : path.join(home, 'agents', `${form.name}.md`),
          form,
          !file,
        ),
      )
    },
    'agents.delete': async ({ root, file }) => changing(root, rm(await agentFile(root, file))),
    async 'agents.steps'({ callId, ...at }) {
      const entries = await projects.inSession(at, ({ subagents }) => subagents.readEntries(callId))
      return entries && applyEntries(emptyTranscript, entries)
    },

    async 'hooks.list'({ root }) {
      const project = of(root)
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
      return { items, problems: [...problems.hooks, ...waitingForTrust(project, 'hook')] }
    },

    async 'mcp.list'({ root }) {
      const project = of(root)
      const { problems } = await project.extensions.current()
      await project.connectServers()
      if (services.unattended) await project.mcp.whenReady(STARTUP_MS)
      return {
        items: project.mcp.all.map((server) => serverView(server, services)),
        problems: [...problems.mcp, ...faultsOfSharedServers(project), ...waitingForTrust(project, 'server')],
      }
    },
    async 'mcp.add'({ root, ...server }) {
      if ((await of(root).extensions.current()).servers.some(({ name }) => name === server.name))
        throw new CommandError('name-taken', server.name)
      const where = whereIn(root)
      await changing(
        root,
        of(root).changeSettings((files) =>
          files.savedByUser(serverFile(server.scope, where), () => addServer(server, where)),
        ),
      )
    },
    'mcp.remove': ({ root, name }) =>
      changing(root, removeServer(serverIn(root, name).definition, whereIn(root))),
    'mcp.reconnect': ({ root, name }) => serverIn(root, name).reconnect(),
    async 'mcp.login'({ root, name }) {
      const url = await serverIn(root, name)
        .login()
        .catch((error: unknown) => {
          throw new CommandError('login-failed', errorMessage(error))
        })
      if (url && client.offers('link')) await client.call('link.open', { url })
      return url
    },
    'mcp.logout': ({ root, name }) => serverIn(root, name).logout(),

    async 'plugins.list'({ root }) {
      const { plugins, problems } = await of(root).extensions.current()
      return { items: plugins, problems: problems.plugins }
    },
    'plugins.add': ({ root, source }) => changing(root, addedPlugins.add(source, of(root).root)),
    'plugins.setOn': ({ root, id, isOn }) =>
      changing(
        root,
        of(root).changeSettings((files) => files.setPluginOn(id, isOn)),
      ),
    async 'plugins.remove'({ root, id }) {
      // Another plugin of that name must not come in already turned on.
      await of(root).changeSettings((files) => files.setPluginOn(id, false))
      await changing(root, addedPlugins.remove(id))
    },

    'doctor.run': async (at) => {
      const { examine } = await import('../../projects/doctor')
      return projects.inSession(at, (session) => examine(session, services))
    },
  }
}

function waitingForTrust({ root, settings }: Project, kind: TrustItem['kind']): ExtensionProblem[] {
  return settings.untrusted
    .filter((item) => item.kind === kind)
    .map(({ file, text }) => ({ file: path.join(root, file), kind: 'untrusted', detail: text }))
}

/** They are found with the settings, but this list is where one looks for them. */
function faultsOfSharedServers({ root, settings }: Project): ExtensionProblem[] {
  return settings.problems
    .filter(({ file }) => file === sharedServersFile(root))
    .map(({ file, kind, detail, line }) => ({
      file,
      kind: kind === 'rule' || kind === 'tool' ? 'value' : kind,
      detail: kind === 'syntax' ? `${detail}, line ${line}` : detail,
    }))
}
