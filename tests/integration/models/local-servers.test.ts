import { expect, test } from 'vitest'
import { measure } from '../../../src/main/agent/compaction/budget'
import { makeWorld, startEngine, startSession } from '../../support/engine'
import { chunk, connectedModel, failureFrom } from '../../support/remote-model'

test('llama.cpp’s count of a refused request is believed, so it is not sent again', async () => {
  const world = await makeWorld()
  const { open } = await startEngine({ ...world, variables: { COPPICE_CONTEXT_WINDOW: '8192' } })
  const session = await open()
  const message = 'request (8409 tokens) exceeds the available context size (8192 tokens), try increasing it'
  const error = { code: 400, type: 'exceed_context_size_error', message, n_prompt_tokens: 8409, n_ctx: 8192 }
  world.model.script({ status: 400, body: { error } })
  expect((await session.run('0 '.repeat(3000))).failure).toMatchObject({ kind: 'overflow' })
  expect(world.model.requests).toHaveLength(1)
  expect(session.entries('window')).toMatchObject([{ tokens: 8192, refused: 8409 }])
})

test('a llama.cpp without --jinja gives the cause at once', async () => {
  const { server, ask, retries } = await connectedModel()
  const error = { code: 500, type: 'server_error', message: 'tools param requires --jinja flag' }
  server.script({ status: 500, body: { error } })
  expect((await failureFrom(ask())).detail).toContain('Start llama-server with --jinja')
  expect(retries).toEqual([])
})

test('the count of a prompt that was cut does not shrink the estimates', async () => {
  const { model, session } = await startSession()
  const cut = { chunks: [{ ...chunk({ content: 'Done.' }, 'stop'), usage: { prompt_tokens: 2048 } }] }
  model.script(cut, cut)
  await session.run('Some words. '.repeat(3000))
  await session.run()
  expect(session.entries('assistant')[0]?.warnings).toMatchObject([{ kind: 'prompt-cut' }])
  const path = session.numbered().flatMap(({ event }) => (event.type === 'entry' ? event.entry : []))
  expect(measure(path, []).scale).toBe(1)
  expect(measure(path, []).used).toBeGreaterThan(9000)
})
