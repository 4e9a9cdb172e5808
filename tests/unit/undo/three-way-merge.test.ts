import fc from 'fast-check'
import { expect, test } from 'vitest'
import { mergeThreeWay, mergeWithMarkers } from '#contract/three-way-merge'
import { mergeFavouringTheirs } from '../../../src/main/undo/merge'

const toText = (words: string) => words.replaceAll(' ', '\n')

test.each<[string, string, string, string | null]>([
  ['a b c', 'A b c', 'a b C', 'A b C'],
  ['a b c', 'A b c', 'a B c', 'A B c'],
  ['a b', 'a b c', 'a B', 'a B c'],
  ['a b c', 'a x b c', 'a B c', 'a x B c'],
  ['a b c', 'a b x c', 'a B c', 'a B x c'],
  ['a b c', 'a x b c', 'a c', 'a x c'],
  ['a b c d', 'a b c D', 'A b c D', 'A b c D'],
  ['a b c', 'a B c', 'A B c', null],
  ['a b c', 'a x c', 'a y c', null],
  ['a b', 'a x b', 'a y b', null],
  ['a b c d', 'a b x c d', 'a d', null],
])('undo and the editor both merge %j with %j and %j to %j', async (...words) => {
  const [base, ours, theirs] = [toText(words[0]), toText(words[1]), toText(words[2])]
  const expected = words[3] && toText(words[3])
  const undone = await mergeFavouringTheirs(Buffer.from(base), Buffer.from(ours), Buffer.from(theirs))
  const edited = await mergeWithMarkers(base, ours, theirs, { ours: 'mine', theirs: 'disk' })
  expect(undone!.hasConflict ? null : undone!.content.toString()).toBe(expected)
  expect(edited.includes('<<<<<<<') ? null : edited).toBe(expected)
})

test('at a conflict the editor keeps both versions, and undo keeps theirs and the other changes', async () => {
  const [base, ours, theirs] = ['a\nb\nc\nd\n', 'a\n1\nc\nD\n', 'a\n2\nc\nd\n']
  expect(await mergeWithMarkers(base, ours, theirs, { ours: 'mine', theirs: 'disk' })).toBe(
    'a\n<<<<<<< mine\n1\n=======\n2\n>>>>>>> disk\nc\nD\n',
  )
  expect(await mergeFavouringTheirs(Buffer.from(base), Buffer.from(ours), Buffer.from(theirs))).toEqual({
    content: Buffer.from('a\n2\nc\nD\n'),
    hasConflict: true,
  })
})

test('undo does not merge binary files', async () => {
  const [base, ours, theirs] = ['a \0 c', 'A \0 c', 'a \0 C'].map((words) => Buffer.from(toText(words)))
  expect(await mergeFavouringTheirs(base!, ours!, theirs!)).toBeNull()
})

test('a merge holds each line that a side wrote once and in order, whichever side is which', async () => {
  const edits = fc.array(fc.record({ at: fc.nat(10), removes: fc.nat(2), adds: fc.nat(2) }), { maxLength: 3 })
  const bases = fc.array(fc.constantFrom<string>('a', 'b', 'c', '', '}'), { maxLength: 10 })
  const property = fc.asyncProperty(bases, edits, edits, async (base, ...sides) => {
    const [ours = [], theirs = []] = sides.map((side, who) =>
      side.reduce(
        (lines, { at, removes, adds }, edit) =>
          lines.toSpliced(at, removes, ...Array.from({ length: adds }, (_, n) => `#${who}${edit}${n}`)),
        base,
      ),
    )
    const [regions, swapped] = [
      await mergeThreeWay(base, ours, theirs),
      await mergeThreeWay(base, theirs, ours),
    ]
    const resolve = (merged: typeof regions, side: 'ours' | 'theirs') =>
      merged.flatMap((region) => ('lines' in region ? region.lines : region[side]))
    const writtenBy = (who: number, lines: string[]) => lines.filter((line) => line.startsWith(`#${who}`))

    expect(writtenBy(0, resolve(regions, 'ours'))).toEqual(writtenBy(0, ours))
    expect(writtenBy(1, resolve(regions, 'theirs'))).toEqual(writtenBy(1, theirs))
    expect(resolve(swapped, 'theirs')).toEqual(resolve(regions, 'ours'))
    // A line of the base goes only where a side has removed it.
    for (const line of new Set(base)) {
      const count = (lines: string[]) => lines.filter((one) => one === line).length
      if (count(base) === 1 && count(ours) === 1 && count(theirs) === 1 && line !== '')
        expect(count(resolve(regions, 'ours'))).toBeGreaterThan(0)
    }
  })
  await fc.assert(property, { seed: 20_261_225, numRuns: 500 })
})
