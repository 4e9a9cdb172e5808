import { builtInTools, ToolCatalogue } from '../tools/catalogue'
import type { Tool } from '../tools/tool'
import type { Services } from './services'
import type { Session } from './session'

/** The tools that come and go with the settings. They are deferred, so the declared ones never change. */
async function addedTools(_session: Session, _services: Services): Promise<Tool[]> {
  return []
}

/** The built-in tools, and those that are joined to this session. */
export function catalogueOf(session: Session, services: Services): ToolCatalogue {
  return new ToolCatalogue([...builtInTools], () => addedTools(session, services))
}
