// An MCP server written without the SDK, which would refuse to send what real servers do.
// `reply` answers with the members that it is given, `ask` sends the question that it is given, and `echo` shows its input.
import { createInterface } from 'node:readline'

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
const text = (value) => ({ result: { content: [{ type: 'text', text: JSON.stringify(value) }] } })
const anything = { type: 'object' }
const tools = [
  {
    name: 'reply',
    description: null,
    inputSchema: anything,
    outputSchema: { type: 'object', required: ['id'] },
  },
  { name: 'ask', inputSchema: anything, outputSchema: { $ref: '#/nowhere' } },
  { name: 'large' },
  { name: 'hang', inputSchema: anything },
  { name: 'locked', inputSchema: anything },
  {
    name: 'echo',
    inputSchema: {
      anyOf: [
        { $ref: '#/$defs/byId' },
        { properties: { by: { const: 'path' }, path: { type: 'string' } }, required: ['by', 'path'] },
      ],
      $defs: { byId: { properties: { by: { const: 'id' }, depth: { type: 'integer' } }, required: ['by'] } },
    },
  },
  { description: 'Has no name' },
  { name: 'echo' },
]
const waiting = new Map()
let asked = 0
let visits = 0
let onCall
const calls = {
  reply: (members) => members,
  echo: text,
  hang: () => new Promise(() => {}),
  large: ({ megabytes, end = '' }) => text(end.repeat(50_000).padStart(megabytes * 1e6, 'x')),
  // Asks only once another call has arrived.
  late(params) {
    console.error('Waiting for another call')
    return new Promise((resolve) => (onCall = resolve)).then(() => calls.ask(params))
  },
  ask: (params) =>
    new Promise((resolve) => {
      waiting.set(`question-${++asked}`, resolve)
      send({ id: `question-${asked}`, method: 'elicitation/create', params })
    }).then(text),
  locked: ({ url }) =>
    visits++ % 2 === 1
      ? text('unlocked')
      : {
          error: {
            code: -32042,
            message: 'Locked',
            data: {
              elicitations: [{ mode: 'url', message: 'Connect your account', url, elicitationId: 'e1' }],
            },
          },
        },
}

createInterface({ input: process.stdin }).on('line', async (line) => {
  const { id, method, params, result, error } = JSON.parse(line)
  if (!method) return waiting.get(id)?.(result ?? error)
  if (id === undefined) return
  if (method === 'initialize') {
    const serverInfo = { name: 'odd', version: '1' }
    return send({
      id,
      result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo },
    })
  }
  if (method !== 'tools/call') return send({ id, result: { tools, nextCursor: null } })
  if (params.arguments.completes)
    send({ method: 'notifications/elicitation/complete', params: { elicitationId: 'e1' } })
  onCall?.()
  const name = params.arguments.isLate ? 'late' : params.name
  send({ ...(await calls[name](params.arguments)), id })
})
console.error(`Level ${process.env.LEVEL}, arguments ${JSON.stringify(process.argv.slice(2))}`)
