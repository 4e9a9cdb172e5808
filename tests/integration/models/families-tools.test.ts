import { readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { ToolCatalogue } from '../../../src/main/tools/catalogue'
import type { Tool } from '../../../src/main/tools/pipeline/tool'
import { startEngineWithBrowser } from '../../support/browser-client'
import { openObjectsIn } from '../../support/chat-rules'
import { smallSession } from '../../support/compaction'
import { makeWorld } from '../../support/engine'
import { call, type ChatRequest, messageText } from '../../support/model-server'

const done = { text: 'Done.' }
const names = (request: ChatRequest) => request.tools!.map((tool) => tool.function.name)
const system = (request: ChatRequest) => messageText(request.messages[0]!)
const bytes = (request: ChatRequest) => Buffer.byteLength(JSON.stringify(request))
const source = Array.from({ length: 40 }, (_, line) => `export const value${line} = ${line}\n`).join('')

test('Gemini runs a deferred tool with its input as text, under the rules for the inner call', async () => {
  const settings = JSON.stringify({ permissions: { allow: ['Edit'], deny: ['Edit(./kept.txt)'] } })
  const world = await makeWorld({ 'a.txt': 'one\n', 'kept.txt': 'one\n', '.claude/settings.json': settings })
  const engine = await startEngineWithBrowser({ ...world, variables: { OPENAI_MODEL: 'gemini-3-pro' } })
  const session = await engine.open()
  const edit = (file_path: string) =>
    JSON.stringify({ file_path, edits: [{ old_string: 'one', new_string: '"二"' }] })
  const inputs = [edit('a.txt'), edit('kept.txt'), edit('a.txt').slice(0, -1)]
  const calls = inputs.map((input) => call('CallTool', { name: 'MultiEdit', input }))
  world.model.script({ calls: [...calls, call('CallTool', { name: 'Read', file_path: 'a.txt' })] }, done)
  await session.run()

  expect(session.results()).toMatchObject([
    { tool: 'MultiEdit', status: 'ok' },
    { tool: 'MultiEdit', status: 'denied' },
    { status: 'error', text: expect.stringMatching(/MultiEdit did not run.*whole JSON object/) },
    { tool: 'Read', text: expect.stringContaining('"二"') },
  ])
  const first = world.model.requests[0]!
  expect(first.tools!.flatMap((tool) => openObjectsIn(tool.function.parameters))).toEqual([])
  expect(bytes(first)).toBeLessThan(14 * 1024)
})

test('a server’s tool that takes an open object is deferred for Gemini alone', async () => {
  const labels = { type: 'array', items: { $ref: '#/$defs/labels' } }
  const tool: Tool = {
    name: 'mcp__issues__create',
    description: 'Creates an issue.',
    input: z.looseObject({}),
    parameters: { type: 'object', properties: { labels }, $defs: { labels: { type: 'object' } } },
    prepare: () => expect.fail('The tool is only declared.'),
  }
  const catalogue = new ToolCatalogue([], async () => [tool])
  await catalogue.refresh()
  expect(catalogue.definitions('other', null, () => false).at(-1)?.name).toBe(tool.name)
  expect(catalogue.definitions('gemini-3-pro', null, () => false)).toMatchObject([
    { name: 'ToolSearch', description: expect.stringContaining(tool.name) },
    { name: 'CallTool' },
  ])
})

test.each([
  [4096, '4096'],
  [3200, ''],
  [16_384, '16384'],
])(
  'a window of %i tokens (stated as %j) has room to read, edit and use a deferred tool',
  async (size, stated) => {
    const variables = { COPPICE_CONTEXT_WINDOW: stated }
    const { model, session, world } = await smallSession({
      contextWindow: size,
      variables,
      files: {
        'a.ts': source,
        '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Edit'] } }),
      },
    })
    model.script(
      { calls: [call('Read', { file_path: 'a.ts' })] },
      { calls: [call('Edit', { file_path: 'a.ts', old_string: '= 39', new_string: '= 50' })] },
      { calls: [call('ToolSearch', { query: 'select:LS' })] },
      { calls: [call('CallTool', { name: 'LS', input: '{"path":"."}' })] },
      done,
    )
    expect((await session.run()).outcome).toBe('done')
    expect(session.results().map(({ status }) => status)).toEqual(['ok', 'ok', 'ok', 'ok'])
    expect(session.results()[0]!.text).toContain('value39')
    expect(session.results()[2]!.text).toContain('{"name":"LS"')
    expect(readFileSync(path.join(world.root, 'a.ts'), 'utf8')).toContain('value39 = 50')
    expect([...session.entries('summary'), ...session.entries('cleared')]).toEqual([])
    // A window that nobody states is learnt from one refusal.
    expect(model.violations.length).toBe(stated ? 0 : 1)

    const small = model.requests.filter((request) => !names(request).includes('LS'))
    expect(bytes(small[0]!) / 4).toBeLessThan(Math.max(size / 8, 1300))
    for (const [index, request] of small.slice(1).entries()) {
      const { messages, tools } = small[index]!
      expect([request.tools, request.messages.slice(0, messages.length)]).toEqual([tools, messages])
    }
  },
)

test('the prompt and the tools follow a switch of model', async () => {
  const world = await makeWorld()
  const { commands, open } = await startEngineWithBrowser(world)
  const session = await open()
  for (const model of ['gpt-5.2', 'moonshot-v1-8k', 'gpt-5.2', 'gpt-5.4']) {
    await commands['session.setModel']({ ...session.at, model })
    world.model.script(done)
    expect((await session.run()).outcome).toBe('done')
  }
  const [first, small, back] = world.model.requests as [ChatRequest, ChatRequest, ChatRequest]
  expect(system(first)).toContain('apply_patch')
  expect(names(first)).toContain('Browser')
  expect(first.prompt_cache_key).toBe(session.at.sessionId)
  expect(bytes(first)).toBeLessThan(14 * 1024)
  expect(names(small)).toEqual(['Read', 'Write', 'Edit', 'Glob', 'Grep', 'Bash', 'ToolSearch', 'CallTool'])
  expect(system(small).length).toBeLessThan(system(first).length / 2)
  expect([system(back), back.tools]).toEqual([system(first), first.tools])
  expect(session.entries('system').length).toBe(3)
})
