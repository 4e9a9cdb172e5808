import { STARTUP_MS } from '../extensions/mcp/server'
import { chosenModel } from '../history/queries'
import { isToolHidden } from '../permissions/rules/tool-rules'
import { createBuiltInTools, ToolCatalogue } from '../tools/catalogue'
import { createClearance } from '../tools/pipeline/clearance'
import type { EditCheckOptions } from '../tools/pipeline/edit-check'
import { resourceTools, createServerTools } from '../tools/mcp'
import type { Tool } from '../tools/pipeline/tool'
import { webSearchTool } from '../tools/web-search'
import type { SessionBase, SessionProject, SessionServices } from './dependencies'
import type { SessionPermissions } from './permissions'
import type { Runner } from './runner'

/** In the window a slow server's tools are listed in a later step. A single turn has to wait for them. */
const SERVER_WAIT_MS = 2000

type ToolParts = Omit<Parameters<typeof createBuiltInTools>[0], 'fetch' | 'browser'>

interface CatalogueParts extends SessionBase, ToolParts {
  project: Pick<SessionProject, 'settings' | 'environment' | 'mcp' | 'connectServers' | 'servers'>
  services: Pick<SessionServices, 'browsers' | 'fetch' | 'webSearch'>
  runner: Pick<Runner, 'signal'>
}

/** The tools of one session: the built-in ones, and those that need a part of the session. */
export function createCatalogue(parts: CatalogueParts): ToolCatalogue {
  const { role, project, recorder } = parts
  const { browsers, fetch } = parts.services
  const tools = createBuiltInTools({
    ...parts,
    fetch,
    browser: browsers && {
      // A subagent works on the page that the user sees.
      page: () => browsers.openPage({ root: role.main.root, sessionId: role.main.id }),
      servers: project.servers,
      path: () => recorder.log.path,
    },
  })
  return new ToolCatalogue([...tools, ...(role.ownTools ?? [])].filter(role.mayUseTool), async () =>
    (await findAddedTools(parts)).filter(role.mayUseTool),
  )
}

/** The tools that come and go with the settings. By default they are deferred, so the declared tools never change. */
async function findAddedTools(parts: CatalogueParts): Promise<Tool[]> {
  const { role, project, services, recorder, runner } = parts
  const agent = role.parentCall?.agent
  await project.connectServers(agent)
  await project.mcp.whenReady(role.isSingleTurn ? STARTUP_MS : SERVER_WAIT_MS, runner.signal)
  const search = await services.webSearch.open(chosenModel(recorder.log.path))
  const servers = project.mcp.all.filter(
    ({ definition }) =>
      [undefined, agent].includes(definition.agent) &&
      !isToolHidden(`mcp__${definition.name}__`, project.settings.rules),
  )
  const loadsAll = servers.length > 0 && (await project.environment()).ENABLE_TOOL_SEARCH === 'false'
  const served = servers
    .flatMap(createServerTools)
    .map((tool) => (loadsAll ? { ...tool, deferred: false } : tool))
  return [...(search ? [webSearchTool(search)] : []), ...resourceTools(servers), ...served]
}

/** The project's language servers, to be started under the session's limits and with no network. */
export function prepareLanguageServers(
  { root, languageServers: servers }: Pick<SessionProject, 'root' | 'languageServers'>,
  permissions: Pick<SessionPermissions, 'access'>,
): EditCheckOptions {
  const start = servers.starter(async () => {
    const { sandbox, variables } = createClearance(await permissions.access(), { placement: 'offline' })
    return { confinement: sandbox?.confinement, variables }
  })
  return { root, servers, start }
}
