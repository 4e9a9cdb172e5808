import fc from 'fast-check'
import { expect, test } from 'vitest'
import { mergeFavouringTheirs } from '../../../src/main/undo/merge'

async function mergeLines(base: Buffer, ours: Buffer, theirs: Buffer) {
  const result = await mergeFavouringTheirs(base, ours, theirs)
  return result && !result.hasClash ? result.content : null
}

const merged = async (...sides: [string, string, string]) => {
  const [base, ours, theirs] = sides.map((side) => Buffer.from(side.replaceAll(' ', '\n')))
  return (await mergeLines(base!, ours!, theirs!))?.toString().replaceAll('\n', ' ') ?? null
}

test.each<[string, string, string, string | null]>([
  ['a b c', 'A b c', 'a b C', 'A b C'],
  ['a b c', 'A b c', 'a B c', 'A B c'],
  ['a b', 'a b c', 'a B', 'a B c'],
  ['a b c', 'a x b c', 'a c', 'a x c'],
  ['a b c', 'a B c', 'A B c', null],
  ['a b c d', 'a b c D', 'A b c D', 'A b c D'],
  ['a b c', 'a x c', 'a y c', null],
  ['a b', 'a x b', 'a y b', null],
  ['a b c d', 'a b x c d', 'a d', null],
  ['a \0 c', 'A \0 c', 'a \0 C', null],
])('%j with %j and %j merges to %j', async (base, ours, theirs, expected) => {
  expect(await merged(base, ours, theirs)).toBe(expected)
})

test('a merge holds every line that either side wrote, whichever side is which', async () => {
  const edits = fc.array(fc.record({ at: fc.nat(10), removes: fc.nat(2), adds: fc.nat(2) }), { maxLength: 3 })
  const base = fc.array(fc.constantFrom('a', 'b', 'c', '', '}'), { maxLength: 10 })
  const property = fc.asyncProperty(base, edits, edits, async (lines, ...sides) => {
    const [ours, theirs] = sides.map((side, who) =>
      side
        .reduce(
          (text, { at, removes, adds }, edit) =>
            text.toSpliced(at, removes, ...Array.from({ length: adds }, (_, n) => `#${who}${edit}${n}`)),
          lines as string[],
        )
        .join(' '),
    )
    const result = await merged(lines.join(' '), ours!, theirs!)
    expect(await merged(lines.join(' '), theirs!, ours!)).toBe(result)
    expect(await merged(lines.join(' '), ours!, lines.join(' '))).toBe(ours)
    if (result === null) return
    expect((result.match(/#\d+/g) ?? []).toSorted()).toEqual(
      (`${ours} ${theirs}`.match(/#\d+/g) ?? []).toSorted(),
    )
  })
  await fc.assert(property, { seed: 20_261_225, numRuns: 150 })
})
