import { diffArrays } from 'diff'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { countChanges, fileDiff } from '../../../src/main/workspace/text/diffs'
import { MAX_EDIT_BYTES } from '../../../src/main/workspace/files/files'
import { lineWindow } from '../../../src/main/workspace/files/line-window'

const count = (before: string[], after: string[]) =>
  countChanges({ kind: 'text', path: 'f', before: before.join(''), after: after.join('') })

test('a diff is text, binary or large', async () => {
  expect(fileDiff('f', null, Buffer.from('\ufeffa'))).toEqual({
    kind: 'text',
    path: 'f',
    before: null,
    after: 'a',
  })
  expect(fileDiff('f', Buffer.from([0, 1]), null).kind).toBe('binary')
  expect(fileDiff('f', null, Buffer.alloc(MAX_EDIT_BYTES + 1, 'a')).kind).toBe('large')
})

test('counts agree with a full diff', async () => {
  const lines = fc.array(fc.constantFrom('a\n', 'b\n', 'c\r\n', '\n', 'd\n'))
  await fc.assert(
    fc.asyncProperty(lines, lines, async (before, after) => {
      const changes = diffArrays(before, after)
      const total = (side: 'added' | 'removed') =>
        changes.reduce((sum, c) => sum + (c[side] ? c.count : 0), 0)
      expect(await count(before, after)).toEqual({ added: total('added'), removed: total('removed') })
    }),
    { seed: 1 },
  )
})

test('counts big files that are wholly different or wholly reordered', async () => {
  const lines = (word: string) => Array.from({ length: 100_000 }, (_, index) => `${word} ${index}\n`)
  expect(await count(lines('a'), lines('b'))).toEqual({ added: 100_000, removed: 100_000 })
  const { added, removed } = await count(lines('a'), [...lines('a').reverse(), 'new\n'])
  expect(added - removed).toBe(1)
  expect(removed).toBeGreaterThan(0)
})

test('lines do not depend on where the chunks of a file end', async () => {
  const request = { first: 1, maxLines: 1000, maxLineLength: 3, maxCharacters: 100_000 }
  const chunk = fc.string({ unit: fc.constantFrom('a', '\r', '\n') })
  await fc.assert(
    fc.asyncProperty(fc.array(chunk), async (chunks) => {
      expect(await lineWindow(chunks, request)).toEqual(await lineWindow([chunks.join('')], request))
    }),
    { seed: 1 },
  )
})
