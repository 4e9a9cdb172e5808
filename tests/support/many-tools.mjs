// An MCP server with 200 tools, some of them awkward.
import { Server } from '@modelcontextprotocol/sdk/server/index.js'
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js'
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js'

const inputSchema = {
  type: 'object',
  properties: { id: { $ref: '#/$defs/id' } },
  $defs: { id: { type: 'string' } },
}
const names = [
  'crash',
  'pid',
  `very.${'long_'.repeat(14)}name`,
  ...Array.from({ length: 197 }, (_, index) => `update_repository_issue_comment_${index}`),
]
const tools = names.map((name) => ({ name, description: 'Does a thing. '.repeat(20), inputSchema }))
const server = new Server({ name: 'many', version: '1' }, { capabilities: { tools: {} } })
server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
  params?.cursor ? { tools: tools.slice(100) } : { tools: tools.slice(0, 100), nextCursor: 'more' },
)
server.setRequestHandler(CallToolRequestSchema, ({ params: { name } }) =>
  name === 'crash'
    ? process.exit(1)
    : { content: [{ type: 'text', text: name === 'pid' ? `${process.pid}` : name }] },
)
console.log('A banner')
console.error(`Started with ${process.env.API_TOKEN}`)
await server.connect(new StdioServerTransport())
