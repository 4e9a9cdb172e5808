// The "client" that the conformance suite starts. It speaks no MCP itself: it drives `coppice serve --stdio` as a user
// would drive the window. It adds the server, signs in when asked, accepts questions, and has a model call each tool.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import os from 'node:os'
import path from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'

/** The suite expects this address from a client that has a metadata document. Nothing fetches it. */
const CLIENT_METADATA_URL = 'https://conformance-test.local/client-metadata.json'

const url = process.argv.at(-1)
const { client_id: clientId, client_secret: clientSecret } = JSON.parse(
  process.env.MCP_CONFORMANCE_CONTEXT ?? '{}',
)
const home = realpathSync(mkdtempSync(path.join(os.tmpdir(), 'coppice-conformance-')))
const root = path.join(home, 'project')
const name = 'suite'
mkdirSync(root)
const mcpServers = { [name]: { url, oauth: { clientMetadataUrl: CLIENT_METADATA_URL } } }
writeFileSync(path.join(root, '.mcp.json'), JSON.stringify({ mcpServers: clientId ? {} : mcpServers }))

/** The model calls these tools one by one, and then finishes. */
let toCall = []
const model = createServer((request, response) => {
  if (request.method !== 'POST') return void response.writeHead(404).end()
  let body = ''
  request.on('data', (chunk) => (body += chunk))
  request.on('end', () => {
    const tool = JSON.parse(body).tools && toCall.shift()
    const input = JSON.stringify(tool === 'add_numbers' ? { a: 2, b: 3 } : {})
    const call = { name: 'CallTool', arguments: JSON.stringify({ name: `mcp__${name}__${tool}`, input }) }
    const delta = tool
      ? { tool_calls: [{ index: 0, id: `call_${toCall.length}`, type: 'function', function: call }] }
      : { content: 'Done.' }
    const choices = [{ index: 0, delta, finish_reason: tool ? 'tool_calls' : 'stop' }]
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    response.end(`data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n`)
  })
})
await once(model.listen(0, '127.0.0.1'), 'listening')

const engine = spawn(process.execPath, ['out/main/coppice.js', 'serve', '--stdio'], {
  stdio: ['pipe', 'pipe', 'inherit'],
  env: {
    PATH: process.env.PATH,
    HOME: home,
    OPENAI_BASE_URL: `http://127.0.0.1:${model.address().port}/v1`,
    OPENAI_MODEL: 'test-model',
  },
})
const replies = []
const events = []
createInterface({ input: engine.stdout }).on('line', (line) => {
  const { id, params, result, error } = JSON.parse(line)
  if (id === undefined) events.push(params.event ?? {})
  else if (error) replies[id].reject(new Error(error.message))
  else replies[id].resolve(result)
})
const invoke = (method, params) =>
  new Promise((resolve, reject) => {
    const id = replies.push({ resolve, reject }) - 1
    engine.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`)
  })

async function waitFor(check) {
  for (;;) {
    const found = await check()
    if (found) return found
    await sleep(50)
  }
}

const waitForServer = (isReady) =>
  waitFor(async () =>
    (await invoke('mcp.list', { root })).items.find(
      (server) => server.state !== 'connecting' && isReady(server),
    ),
  )

async function connect() {
  const first = await waitForServer(() => true)
  if (!first.needsLogin) return first
  // The suite's sign-in page consents at once, and sends the browser back.
  await fetch(await invoke('mcp.login', { root, name }))
  return waitForServer(
    ({ isLoggedIn, failure, needsLogin, warnings }) =>
      failure !== first.failure || (isLoggedIn && needsLogin && warnings.length > 0),
  )
}

async function callTools(tools) {
  toCall = [...tools]
  const at = { root, sessionId: (await invoke('session.create', { root })).id }
  await invoke('session.subscribe', at)
  await invoke('session.send', { ...at, text: 'Try each tool', when: 'now' })
  const answered = new Set()
  await waitFor(async () => {
    const question = events.findLast(({ state }) => state)?.state.questions[0]
    if (question && !answered.has(question.id)) {
      answered.add(question.id)
      const answer = { kind: 'elicitation', action: 'accept' }
      if (question.request.mode !== 'waiting')
        await invoke('session.answer', { ...at, questionId: question.id, answer })
      if (question.request.mode === 'sign-in') await fetch(question.request.url)
    }
    return events.some(({ entry }) => entry?.type === 'turn-end')
  })
  const results = events.flatMap(({ entry }) => (entry?.type === 'result' ? entry : []))
  if (results.filter(({ status }) => status === 'ok').length < tools.length)
    throw new Error(`Not every call succeeded: ${JSON.stringify(results)}`)
}

try {
  await invoke('initialize', {})
  await invoke('project.open', { path: root, options: { trust: true, allowedTools: [`mcp__${name}`] } })
  if (clientId)
    await invoke('mcp.add', {
      root,
      name,
      scope: 'local',
      type: 'http',
      target: url,
      values: '',
      clientId,
      clientSecret,
    })
  const { state, failure, tools } = await connect()
  if (state !== 'connected') throw new Error(failure)
  await callTools(tools)
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
} finally {
  engine.stdin.end()
  await once(engine, 'exit')
  model.close().closeAllConnections()
  rmSync(home, { recursive: true, force: true })
}
