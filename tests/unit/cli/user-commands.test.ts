import fc from 'fast-check'
import { expect, test } from 'vitest'
import {
  parseSlash,
  parseUserCommand,
  USER_COMMAND_NAMES,
  USER_COMMANDS,
} from '../../../src/preload/contract/user-commands'
import { matchCommands } from '../../../src/renderer/features/composer/completion'

test.each([
  ['/reset ', 'clear', '', true],
  [' /Rename A new title\n', 'rename', 'A new title', true],
  ['/plan Add tax\nand tests', 'plan', 'Add tax\nand tests', true],
  ['/allowed-tools', 'permissions', '', true],
  ['/new is a route that 404s', 'clear', 'is a route that 404s', false],
  ['/rename a\nb', 'rename', 'a\nb', false],
])('%j starts with a command', (text, name, argument, isWellFormed) => {
  expect(parseUserCommand(text)).toEqual({ name, argument, isWellFormed })
})

test.each(['/usr/bin is missing', '/model/user.ts', '/', '/ help', 'See /help', '/constructor'])(
  '%j is no command',
  (text) => expect(parseUserCommand(text)).toBeNull(),
)

test('the parser loses nothing but white space', () => {
  const texts = fc.string({ unit: fc.constantFrom('/', 'a', '中', ' ', '\n', '\r', '\t') })
  fc.assert(
    fc.property(texts, (text) => {
      const slash = parseSlash(`/a${text}`)
      expect(`${slash?.name}${slash?.argument}`.replace(/\s/g, '')).toBe(`a${text}`.replace(/\s/g, ''))
    }),
    { seed: 1 },
  )
})

test('no two commands share a name or an alias', () => {
  const words = USER_COMMAND_NAMES.flatMap((name) => [name, ...(USER_COMMANDS[name].aliases ?? [])])
  expect(new Set(words).size).toBe(words.length)
})

test('the / menu offers names before aliases', () => {
  expect(matchCommands('re')).toEqual(['resume', 'rename', 'review', 'redo', 'rewind', 'clear'])
})
