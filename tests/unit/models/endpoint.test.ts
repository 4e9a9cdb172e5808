import { expect, test } from 'vitest'
import { parseAddress, parseKey } from '../../../src/main/models/profiles/endpoint'

test.each([
  ['  https://models.example/v1/ \n', 'https://models.example/v1'],
  ['HTTPS://Models.Example/api/v4/chat/completions/', 'https://models.example/api/v4'],
  ['https://models.example/chat/completions', 'https://models.example'],
  ['https://models.example/v1/chat/completions?api-version=1#top', 'https://models.example/v1?api-version=1'],
  ['models.example', 'https://models.example/v1'],
  ['https://api.openai.com', 'https://api.openai.com/v1'],
  ['localhost:11434', 'http://localhost:11434/v1'],
  ['http://localhost:1234/', 'http://localhost:1234/v1'],
  ['http://localhost:4000', 'http://localhost:4000'],
  ['192.168.1.5:8000/v1', 'http://192.168.1.5:8000/v1'],
  ['[::1]:8080', 'http://[::1]:8080/v1'],
  ['10.models.example', 'https://10.models.example/v1'],
])('the address %j means %s', (typed, expected) => {
  expect(parseAddress(typed)).toBe(expected)
  expect(parseAddress(expected)).toBe(expected)
})

test.each([
  '',
  'not an address',
  'sk-hunter2',
  '/v1',
  'ftp://models.example',
  'http://',
  'localhost:99999',
  'https://me:hunter2@models.example/v1',
  'https://models.example/v1?key=hunter2',
])('the address %j is refused without being repeated', (typed) => {
  const refusal = { code: 'bad-endpoint', detail: expect.not.stringContaining('hunter2') }
  expect(() => parseAddress(typed)).toThrow(expect.objectContaining(refusal))
})

test('a pasted key is tidied', () => {
  expect(parseKey(' Bearer sk-123\n')).toBe('sk-123')
})

test.each(['sk-1\n23', 'sk-密钥', 'sk-1\u200b23', 'sk-…'])('the key %j cannot go in a header', (typed) => {
  expect(() => parseKey(typed)).toThrow(expect.objectContaining({ code: 'bad-key' }))
})
