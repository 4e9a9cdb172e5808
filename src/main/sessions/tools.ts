import { latest } from '../history/queries'
import { browserTool } from '../tools/browser/browser'
import { builtInTools, ToolCatalogue } from '../tools/catalogue'
import { clearanceOf } from '../tools/clearance'
import type { EditCheckOptions } from '../tools/edit-check'
import { lspTool } from '../tools/lsp'
import type { Tool } from '../tools/tool'
import { webFetchTool } from '../tools/web-fetch'
import { webSearchTool } from '../tools/web-search'
import type { Services } from './services'
import type { Session } from './session'

/** The tools that come and go with the settings. They are deferred, so the declared ones never change. */
async function addedTools(session: Session, { webSearch }: Services): Promise<Tool[]> {
  const search = await webSearch.open(latest(session.path, 'model')?.model ?? null)
  return search ? [webSearchTool(search)] : []
}

/** The project's language servers, started under this session's limits and with no network. */
export function codeServersOf({ project, permissions }: Session): EditCheckOptions {
  const { root, languageServers: servers } = project
  const start = servers.starter(async () => {
    const { sandbox, variables } = clearanceOf(await permissions.access(), { placement: 'offline' })
    return { confinement: sandbox?.confinement, variables }
  })
  return { root, servers, start }
}

/** The built-in tools, and those that are joined to this session. */
export function catalogueOf(session: Session, services: Services): ToolCatalogue {
  const { browsers } = services
  const { root, servers } = session.project
  const browser =
    browsers &&
    browserTool({
      page: () => browsers.pageOf({ root, sessionId: session.id }),
      servers,
      path: () => session.path,
    })
  return new ToolCatalogue(
    [
      ...builtInTools,
      ...(browser ? [browser] : []),
      webFetchTool(services.fetch),
      lspTool(codeServersOf(session)),
    ],
    () => addedTools(session, services),
  )
}
