import path from 'node:path'

export const odd = {
  command: process.execPath,
  args: [path.resolve(import.meta.dirname, 'mcp-odd-server.mjs')],
}
export const mcpFile = (mcpServers: object, name = '.mcp.json') => ({
  [name]: JSON.stringify({ mcpServers }),
})
