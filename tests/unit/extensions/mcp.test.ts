import fc from 'fast-check'
import { expect, test } from 'vitest'
import { formatCommandLine, parseCommandLine } from '../../../src/main/extensions/mcp/command-line'
import { simplifySchema } from '../../../src/main/models/protocols/wire-format'
import { convertArguments } from '../../../src/main/tools/mcp-arguments'

const SEEDED = { seed: 19, numRuns: 300 }
const split = (line: string, isWindows = false) => {
  const { command, args } = parseCommandLine(line, isWindows)
  return [command, ...args]
}

test.each([
  ['node ~/s.js ~ --in=~/a "~/b" a~', ['node', '${HOME}/s.js', '${HOME}', '--in=${HOME}/a', '~/b', 'a~']],
  ['npx \\\r\n  -y a\\ b "" # a note', ['npx', '-y', 'a b', '']],
  [
    `run $A "$B/c" '$C' \\$D \${E:-x y} "\\"q\\" \\n"`,
    ['run', '${A}', '${B}/c', '$C', '$D', '${E:-x y}', '"q" \\n'],
  ],
  ['cd app && node s.js', ['sh', '-c', 'cd app && node s.js']],
  ['node "$(pwd)/s.js"', ['sh', '-c', 'node "$(pwd)/s.js"']],
])('the command line %j is read as a shell reads it', (line, words) => {
  expect(split(line)).toEqual(words)
})

test('variables before a command are its environment, and Windows keeps its backslashes', () => {
  expect(parseCommandLine('A=1 B="x y" C=~/c node D=2', false)).toEqual({
    command: 'node',
    args: ['D=2'],
    env: { A: '1', B: 'x y', C: '${HOME}/c' },
  })
  expect(() => parseCommandLine('A=1', false)).toThrow('no-program')
  expect(split('"C:\\Program Files\\node.exe" ~\\s.js %APPDATA%\\a', true)).toEqual([
    'C:\\Program Files\\node.exe',
    '${USERPROFILE}\\s.js',
    '${APPDATA}\\a',
  ])
})

test('a saved command is shown as a line that gives the same command', () => {
  const piece = fc.constantFrom(...Array.from('a 项"\'\\$~#&%=`(\n/'), '${HOME}', '${HOME}/', '%AB%', '$B')
  fc.assert(
    fc.property(fc.array(fc.string({ unit: piece })), fc.boolean(), (args, isWindows) => {
      expect(split(formatCommandLine(['node', ...args], isWindows), isWindows)).toEqual(['node', ...args])
    }),
    SEEDED,
  )
})

const integer = { type: 'integer' }
test.each([
  [integer, '3', 3],
  [integer, '3.5', '3.5'],
  [integer, '9007199254740993', '9007199254740993'],
  [integer, null, undefined],
  [{ type: 'number' }, '3.5', 3.5],
  [{ type: 'boolean' }, 'False', false],
  [{ type: 'string' }, 42, '42'],
  [{ type: 'string' }, '{"a":1}', '{"a":1}'],
  [{ type: ['string', 'integer'] }, '3', '3'],
  [{ anyOf: [integer, { type: 'null' }] }, '3', 3],
  [{ anyOf: [integer, { type: 'null' }] }, null, null],
  [{ enum: [1, 2] }, '2', 2],
  [{ $ref: '#/$defs/count' }, '3', 3],
  [{ type: 'array', items: integer }, '["1", 2]', [1, 2]],
  [{ type: 'array', items: { type: 'string' } }, 'bug', ['bug']],
  [{ type: 'array', items: { type: 'string' } }, '["bug"', '["bug"'],
  [
    { properties: { page: integer }, additionalProperties: { type: 'boolean' } },
    '{"page":"2","all":"true"}',
    { page: 2, all: true },
  ],
])('for the schema %j, the argument %j is sent as %j', (schema, given, sent) => {
  const root = { type: 'object', properties: { value: schema }, $defs: { count: integer } }
  expect(convertArguments({ value: given, other: '1' }, root).input).toEqual({ value: sent, other: '1' })
})

test('no schema makes the conversion fail, and none changes what it does not describe', () => {
  const key = fc.constantFrom(
    'type',
    'anyOf',
    'allOf',
    'oneOf',
    'properties',
    'items',
    'enum',
    'required',
    '$ref',
    'a',
  )
  const { node } = fc.letrec((tie) => ({
    node: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom('#', 'array', 'integer', null, true),
      fc.array(tie('node'), { maxLength: 2 }),
      fc.dictionary(key, tie('node'), { maxKeys: 3 }),
    ),
  }))
  fc.assert(
    fc.property(fc.dictionary(key, node), fc.jsonValue({ maxDepth: 2 }), (schema, value) => {
      expect(convertArguments({ a: value, other: value }, schema).input.other).toEqual(value)
    }),
    SEEDED,
  )
})

test.each(['gpt-5', 'claude-sonnet-4-5', 'gemini-3', 'kimi-k2'])(
  '%s gets no union or condition at the top of a schema',
  (model) => {
    const schema = {
      type: 'object',
      properties: { id: integer },
      allOf: [{ $ref: '#/$defs/paged' }, { if: { required: ['id'] }, not: { required: ['url'] } }],
      anyOf: [{ required: ['id'] }, { properties: { url: { type: 'string' } }, required: ['url'] }],
      $defs: { paged: { properties: { page: integer }, required: ['page'] } },
    }
    expect(simplifySchema(schema, model)).toEqual({
      type: 'object',
      properties: { id: integer, page: integer, url: { type: 'string' } },
      required: ['page'],
      description: 'Give one of: {id} or {url}.',
    })
  },
)
