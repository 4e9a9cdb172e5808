import { McpManager } from '../../projects/mcp-manager'
import type { ServiceCaller } from '../client-services'
import type { DomainHandlers, EngineParts } from './parts'

export function mcpCommands(
  { projects, services }: EngineParts,
  client: ServiceCaller,
): DomainHandlers<'mcp'> {
  const manage = (root: string): McpManager => new McpManager(projects.get(root), services)
  return {
    'mcp.list': ({ root }) => manage(root).listServers(),
    'mcp.add': ({ root, ...server }) => manage(root).addServer(server),
    'mcp.read': ({ root, name }) => manage(root).readServer(name),
    'mcp.edit': ({ root, name, form }) => manage(root).editServer(name, form),
    'mcp.remove': ({ root, name }) => manage(root).removeServer(name),
    'mcp.reconnect': ({ root, name }) => manage(root).findServer(name).reconnect(),
    async 'mcp.login'({ root, name }) {
      const url = await manage(root).login(name)
      if (url && client.offers('link')) await client.call('link.open', { url })
      return url
    },
    'mcp.logout': ({ root, name }) => manage(root).findServer(name).logout(),
  }
}
