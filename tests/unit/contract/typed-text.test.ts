import fc from 'fast-check'
import { expect, test } from 'vitest'
import { isLongPaste, joinPastes, splitPastes } from '#contract/pastes'
import {
  escapeShellCommand,
  findSimilar,
  parseShellCommand,
  USER_COMMAND_NAMES,
} from '#contract/user-commands'

const OPTIONS = { seed: 19, numRuns: 200 }
const typed = fc.string({ unit: fc.constantFrom(...'!![]()/= \n\r<>"a中$'.split('')) })

test('only a ! at the very start makes a shell command, and a picture or an outcry makes none', () => {
  expect(['!ls -l', '! git status ', '![ -f a ] && cat a', '!'].map(parseShellCommand)).toEqual([
    'ls -l',
    'git status',
    '[ -f a ] && cat a',
    '',
  ])
  for (const text of [
    '![image](a.png) is wrong',
    '![](a.png)',
    '![logo][1]',
    '!!! stop',
    '!= is wrong',
    ' !ls',
  ])
    expect(parseShellCommand(text), text).toBeNull()
  fc.assert(
    fc.property(typed, (text) => parseShellCommand(escapeShellCommand(text)) === null),
    OPTIONS,
  )
})

test('the typed text and its pastes come apart as they were put together', () => {
  const paste = fc.record({
    blob: fc.stringMatching(/^[0-9a-f]{64}$/),
    lines: fc.integer({ min: 1, max: 1e7 }),
  })
  const property = fc.property(
    typed,
    fc.uniqueArray(paste, { selector: ({ blob }) => blob }),
    (text, pastes) => {
      expect(splitPastes(joinPastes(text, pastes))).toEqual({ text, pastes })
    },
  )
  fc.assert(property, OPTIONS)
})

test('a paste is long by its lines or by its characters', () => {
  const pastes = ['a\r\n'.repeat(300), 'a\r\n'.repeat(301), 'a'.repeat(16_001)]
  expect(pastes.map(isLongPaste)).toEqual([false, true, true])
})

test('a command is found again after two of its letters were swapped', () => {
  const property = fc.property(fc.constantFrom(...USER_COMMAND_NAMES), fc.nat(), (name, seed) => {
    const at = seed % (name.length - 1)
    const typo = name.slice(0, at) + name[at + 1] + name[at] + name.slice(at + 2)
    expect(findSimilar(typo, USER_COMMAND_NAMES, false)).toContain(name)
  })
  fc.assert(property, OPTIONS)
})
