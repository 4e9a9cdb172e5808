// Started by scripts/test-servers.mjs, in a network namespace.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import path from 'node:path'
import { Servers } from './servers.mjs'

const COPPICE = path.resolve(import.meta.dirname, '../../out/main/coppice.js')
const RUN_MS = 120_000
const ROUTES = {
  chat: '/v1/chat/completions',
  responses: '/v1/responses',
  messages: '/v1/messages',
  ollama: '/api/chat',
}
const PICTURE = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAEAAAABACAIAAAAlC+aJAAAATElEQVR42u3PQQkAAAgAsesfxZRG8C0MVmA1/SYgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgcFk2DaCX2X5IcQAAAABJRU5ErkJggg==',
  'base64',
)

const scratch = await mkdtemp(path.join(tmpdir(), 'coppice-servers-'))

/** A new home and project. Gives a function that runs `coppice -p` there. */
async function setUp({ server, model, protocol, isAutomatic }) {
  const home = await mkdtemp(path.join(scratch, 'home-'))
  const cwd = path.join(home, 'project')
  await mkdir(cwd)
  await writeFile(path.join(cwd, 'hello.txt'), 'Hello from the file.\n'.repeat(100))
  await writeFile(path.join(cwd, 'picture.png'), PICTURE)
  await server.unload?.()

  const env = { PATH: process.env.PATH, HOME: home }
  const baseUrl = `${server.url}/v1`
  if (isAutomatic) Object.assign(env, { OPENAI_BASE_URL: baseUrl, OPENAI_MODEL: model })
  else if (protocol === 'messages')
    Object.assign(env, { ANTHROPIC_BASE_URL: server.url, ANTHROPIC_MODEL: model })
  else {
    const profile = { id: 'local', baseUrl, model, keySource: 'none', options: { protocol } }
    const folder = path.join(home, '.costrict/coppice')
    await mkdir(folder, { recursive: true })
    await writeFile(
      path.join(folder, 'models.json'),
      JSON.stringify({ version: 1, active: 'local', profiles: [profile] }),
    )
  }

  return (task, ...flags) =>
    new Promise((resolve) => {
      const args = [COPPICE, '-p', '--trust', '--output-format', 'stream-json', ...flags]
      const logged = server.log().length
      const child = execFile(
        process.execPath,
        args,
        { cwd, env, timeout: RUN_MS },
        (_error, stdout, stderr) => {
          const { result = '', usage = {} } = JSON.parse(stdout.trim().split('\n').at(-1) || '{}')
          const input = usage.input_tokens + usage.cache_read_input_tokens
          resolve({
            result,
            input,
            stdout,
            stderr,
            said: `${result}\n${stderr}`,
            log: server.log().slice(logged),
          })
        },
      )
      child.stdin.end(task)
    })
}

function assertDone({ result, said }) {
  assert.equal(result, 'Done.', said)
  assert.doesNotMatch(said, /cut the prompt|retry|trying again/i)
}

/** Digits are a token each, so Coppice takes this text for far smaller than the server does. */
function makeText(tokens) {
  return '1234567 '.repeat(tokens / 8)
}

const CHECKS = {
  async 'tool turn'(row) {
    const run = await (await setUp(row))('Read hello.txt.')
    assertDone(run)
    assert.match(run.stdout, /Hello from the file/)
    if (row.server.unload) assert.ok(run.log.includes(ROUTES[row.protocol]), 'Another route was used.')
  },

  /** The server refuses or cuts a message. Coppice says so, and the session goes on. */
  async overflow(row) {
    const coppice = await setUp(row)
    assertDone(await coppice('Read hello.txt.'))
    const { said, log } = await coppice(makeText(row.window * 1.1), '-c')
    assert.match(log, row.overflowLog, `The server saw no overflow.\n${said}`)
    assert.match(said, row.cuts ? /cut the prompt/ : /It was left out/)
    if (!row.cuts) assert.doesNotMatch(said, /cut the prompt/)
    assertDone(await coppice('Go on.', '-c'))
  },

  /** Each message fits, but not both. */
  async 'overflow, then compaction'(row) {
    const coppice = await setUp(row)
    assertDone(await coppice('the '.repeat(row.window * 0.35)))
    const { result, said, log } = await coppice(makeText(row.window * (row.cuts ? 0.3 : 0.52)), '-c')
    assert.equal(result, 'Done.', said)
    assert.match(said, /Summarised|Cleared/)
    if (!row.cuts) assert.match(log, row.overflowLog, `The server saw no overflow.\n${said}`)
  },

  async image(row) {
    const coppice = await setUp({ ...row, ...row.seeing })
    const plain = await coppice('Look.')
    const seen = await coppice('Look.', '--image', 'picture.png')
    assertDone(seen)
    assert.doesNotMatch(seen.said, /image/)
    assert.ok(
      seen.input > plain.input,
      `The server counted ${seen.input} tokens, and ${plain.input} without the image.`,
    )
  },

  async 'image, text-only model'(row) {
    const run = await (await setUp(row))('Look.', '--image', 'picture.png')
    assertDone(run)
    assert.match(run.said, /cannot see images/)
  },
}

async function checkWithoutJinja(row) {
  const { said } = await (await setUp(row))('Read hello.txt.')
  assert.match(said, /Start llama-server with --jinja/)
  assert.doesNotMatch(said, /retry|trying again/i)
}

async function report(name, check) {
  if (!process.argv.slice(2).every((word) => name.includes(word))) return
  try {
    await check()
    console.log(`passed  ${name}`)
  } catch (error) {
    process.exitCode = 1
    console.log(`FAILED  ${name}\n${error.message}`)
  }
}

const servers = new Servers(scratch)
try {
  await servers.makeModels()
  const llama = await servers.startLlama(8080)
  const seeingLlama = await servers.startLlama(8081, '--mmproj', 'eye.gguf')
  const plainLlama = await servers.startLlama(8082, '--no-jinja')
  const ollama = await servers.startOllama()

  const llamaRows = ['chat', 'responses', 'messages'].map((protocol) => ({
    name: `llama.cpp ${llama.version}, ${protocol}`,
    server: llama,
    model: 'call.gguf',
    seeing: { server: seeingLlama },
    protocol,
    isAutomatic: protocol === 'chat',
    window: 32_768,
    overflowLog: /exceeds the available context size/,
  }))
  const ollamaRows = Object.keys(ROUTES).map((protocol) => ({
    name: `Ollama ${ollama.version}, ${protocol}`,
    server: ollama,
    model: 'tiny',
    seeing: { model: 'seeing' },
    protocol,
    isAutomatic: protocol === 'ollama',
    // Its compatible protocols take no context size, and cannot refuse.
    ...(protocol === 'ollama'
      ? { window: 32_768, overflowLog: /\| 400 \|/ }
      : { window: 4096, overflowLog: /truncating input/, cuts: true }),
  }))
  for (const row of [...llamaRows, ...ollamaRows])
    for (const [name, check] of Object.entries(CHECKS)) await report(`${row.name}: ${name}`, () => check(row))
  for (const row of llamaRows)
    await report(`${row.name}: without --jinja`, () => checkWithoutJinja({ ...row, server: plainLlama }))
} finally {
  await servers.stop()
  await rm(scratch, { recursive: true, force: true })
}
