import { expect, onTestFinished, test } from 'vitest'
import { call, type ModelServerOptions, startModelServer } from '../../support/model-server'

const user = { role: 'user', content: 'Hi' }
const calling = (id: string, name = 'Read', input: unknown = '{}') => ({
  role: 'assistant',
  tool_calls: [{ id, type: 'function', function: { name, arguments: input } }],
})
const result = (id: string, content: unknown = 'ok') => ({ role: 'tool', tool_call_id: id, content })

async function post(messages: object[], options?: ModelServerOptions) {
  const server = await startModelServer(options)
  onTestFinished(() => server.close())
  server.script({ calls: [call('Read')] })
  const body = JSON.stringify({ model: 'm', stream: true, messages })
  const { status } = await fetch(`${server.url}/chat/completions`, { method: 'POST', body })
  return { status, violations: server.violations }
}

test.each([
  ['no result', [calling('a'), user]],
  ['no call', [result('a')]],
  ['duplicate', [calling('a'), result('a'), calling('a'), result('a')]],
  ['over 40', [calling('a'.repeat(41)), result('a'.repeat(41))]],
  ['is empty', [{ role: 'assistant', content: '' }]],
  ['empty text part', [{ role: 'user', content: [{ type: 'text', text: '' }] }]],
  ['not a JSON string', [calling('a', 'Read', {}), result('a')]],
  ['bad name', [calling('a', 'a.b'), result('a')]],
  ['late system', [{ role: 'system', content: 'Hi' }]],
  ['developer', [{ role: 'developer', content: 'Hi' }]],
  ['image in a tool', [calling('a'), result('a', [{ type: 'image_url' }])]],
  ['lone surrogate', [{ role: 'user', content: '\ud83d' }]],
  ['maximum context length', [{ role: 'user', content: 'x'.repeat(4000) }]],
])('the scripted server refuses: %s', async (words, messages) => {
  const outcome = await post([user, ...messages], { contextWindow: 1000 })
  expect(outcome).toEqual({ status: 400, violations: [expect.stringContaining(words)] })
})

test('a script that calls an undeclared tool is a violation', async () => {
  expect(await post([user])).toEqual({
    status: 200,
    violations: [expect.stringContaining('did not declare')],
  })
})
