import { mayUse } from '../extensions/agents/agent'
import { STARTUP_MS } from '../extensions/mcp/server'
import { latest } from '../history/queries'
import { isToolHidden } from '../permissions/rules/tool-rules'
import { createBuiltInTools, ToolCatalogue } from '../tools/catalogue'
import { createClearance } from '../tools/pipeline/clearance'
import type { EditCheckOptions } from '../tools/pipeline/edit-check'
import { resourceTools, createServerTools } from '../tools/mcp'
import type { Tool } from '../tools/pipeline/tool'
import { webSearchTool } from '../tools/web-search'
import type { Services } from '../projects/services'
import type { Session } from './session'

/** In the window a slow server's tools are told in a later step. A script has only its one turn. */
const SERVER_WAIT_MS = { window: 2000, script: STARTUP_MS }

function usable({ delegation }: Session, tools: readonly Tool[]): Tool[] {
  return tools.filter(({ name, mainOnly }) => !delegation || (!mainOnly && mayUse(delegation.agent, name)))
}

/** The tools that come and go with the settings. Unless the user says otherwise they are deferred, so the declared ones never change. */
async function addedTools(session: Session, { webSearch, unattended }: Services): Promise<Tool[]> {
  const { project, delegation, path } = session
  const agent = delegation?.agent.name
  await project.connectServers(agent)
  await project.mcp.whenReady(
    SERVER_WAIT_MS[unattended || delegation ? 'script' : 'window'],
    session.runner.signal,
  )
  const search = await webSearch.open(latest(path, 'model')?.model ?? null)
  const servers = project.mcp.all.filter(
    ({ definition }) =>
      [undefined, agent].includes(definition.agent) &&
      !isToolHidden(`mcp__${definition.name}__`, project.settings.rules),
  )
  const loadsAll = servers.length > 0 && (await project.environment()).ENABLE_TOOL_SEARCH === 'false'
  const served = servers
    .flatMap(createServerTools)
    .map((tool) => (loadsAll ? { ...tool, deferred: false } : tool))
  return usable(session, [...(search ? [webSearchTool(search)] : []), ...resourceTools(servers), ...served])
}

/** The project's language servers, started under this session's limits and with no network. */
export function codeServersOf({ project, permissions }: Session): EditCheckOptions {
  const { root, languageServers: servers } = project
  const start = servers.starter(async () => {
    const { sandbox, variables } = createClearance(await permissions.access(), { placement: 'offline' })
    return { confinement: sandbox?.confinement, variables }
  })
  return { root, servers, start }
}

/** The built-in tools, and those that are joined to this session. */
export function catalogueOf(session: Session, services: Services): ToolCatalogue {
  const { browsers } = services
  const { servers } = session.project
  // A subagent works on the page that the user sees.
  const { id: sessionId, project } = session.delegation?.parent ?? session
  const tools = createBuiltInTools({
    subagents: session.subagents,
    prepareSkill: (...call) => session.skills.prepare(...call),
    browser: browsers && {
      page: () => browsers.pageOf({ root: project.root, sessionId }),
      servers,
      path: () => session.path,
    },
    fetch: services.fetch,
    languageServers: codeServersOf(session),
  })
  return new ToolCatalogue(usable(session, tools), () => addedTools(session, services))
}
