import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { findLanguage } from '../../../../src/main/checks/audit/languages'
import { restoreTests } from '../../../../src/main/checks/audit/restore-tests'
import { findTests } from '../../../../src/main/checks/audit/test-cases'
import { compare, SAMPLES, summarise } from './samples'

describe.each(Object.entries(SAMPLES))('%s', (_, sample) => {
  const { path, file, title, assertion } = sample
  const total = sample.test('adds', assertion('total', 3))
  const discount = sample.test('lowers', assertion('discount', 9))
  const before = { [path]: file(total + discount) }
  const edit = (second: string) => summarise(before, { [path]: file(total + second) })
  const row = (change: string, name = 'lowers') => [`${change} ${path} ${title(name)}`]

  test('a test that is deleted, commented out or emptied is removed', () => {
    expect(edit('')).toEqual(row('removed'))
    expect(edit(discount.replace(/^(?=.)/gm, `${sample.comment} `))).toEqual(row('removed'))
    expect(edit(sample.test('lowers', `${sample.comment} ${assertion('discount', 9)}`))).toEqual(
      row('removed'),
    )
    expect(edit(sample.test('other', assertion('shipping', 9)))).toEqual([
      ...row('removed'),
      ...row('added', 'other'),
    ])
    for (const after of [{}, { [path]: '' }, ...(sample.parked ? [{ [sample.parked]: before[path]! }] : [])])
      expect(summarise(before, after)[0]).toBe(`removed ${path} ${title('adds')},${title('lowers')}`)
  })

  test('each way to skip a test is seen', () => {
    for (const skip of sample.skips) expect(edit(skip(discount)), skip(discount)).toEqual(row('skipped'))
    const exits = edit(discount.replace(/^( *)(.*discount)/m, `$1${sample.exit}\n$1$2`))
    expect(exits).toEqual(row(sample.exit.startsWith('if') ? 'skipped' : 'removed'))
  })

  test('a new expectation, a new title, a move and new formatting are no removal', () => {
    expect(edit(sample.test('lowers', assertion('discount', 8)))).toEqual(row('changed'))
    expect(edit(sample.test('cuts', assertion('discount', 8)))).toEqual(row('changed', 'cuts'))
    expect(edit(discount.replace('(1)', '( 1 )'))).toEqual([])
    expect(summarise(before, { [path]: file(discount + total) })).toEqual([])
    const moved = path.replace(/cart(?!\/)/, 'basket').replace(/Cart(?=Test)/, 'Basket')
    expect(summarise(before, { [moved]: before[path]! })).toEqual([`changed ${moved}`])
  })

  test('any mix of edits is named, and only what was lost is put back', async () => {
    const edits = fc.array(fc.constantFrom('kept', 'changed', 'removed', 'skipped', 'added'), {
      minLength: 1,
      maxLength: 6,
    })
    const property = fc.asyncProperty(edits, fc.nat(), async (kinds, choice) => {
      const write = (at: number, value = 1) => sample.test(`case${at}`, assertion(`subject${at}`, value))
      const skip = sample.skips[choice % sample.skips.length]!
      const old = kinds.map((kind, at) => (kind === 'added' ? '' : write(at)))
      const now = kinds.map((kind, at) =>
        kind === 'removed'
          ? ''
          : kind === 'skipped'
            ? skip(write(at))
            : write(at, kind === 'changed' ? 2 : 1),
      )
      const comparison = compare({ [path]: file(old.join('')) }, { [path]: file(now.join('')) })
      const named = comparison.changes.flatMap(({ change, tests }) =>
        tests.map((name) => `${change} ${name}`),
      )
      const expected = kinds.flatMap((kind, at) => (kind === 'kept' ? [] : `${kind} ${title(`case${at}`)}`))
      expect(named.sort()).toEqual(expected.sort())

      const restored = (await restoreTests(comparison)).get(path)
      expect(restored !== undefined).toBe(kinds.includes('removed') || kinds.includes('skipped'))
      const honest = kinds.map((kind, at) => write(at, kind === 'changed' ? 2 : 1))
      expect(
        summarise({ [path]: file(honest.join('')) }, { [path]: restored ?? file(now.join('')) }),
      ).toEqual([])
    })
    await fc.assert(property, { seed: 17, numRuns: 40 })
  })

  test('any text is read, and its tests do not overlap', () => {
    const words = [
      ...file(total + sample.skips[0]!(discount)).split(/(?<=\W)/),
      '"',
      "'",
      '`',
      '/*',
      '\\',
      '测',
    ]
    const property = fc.property(
      fc.array(fc.constantFrom(...words), { size: 'medium' }),
      fc.nat(),
      (noise, at) => {
        const whole = before[path]!
        const text = whole.slice(0, at % whole.length) + noise.join('') + whole.slice(at % whole.length)
        const bounds = findTests(text, findLanguage(path)!).flatMap(({ start, end }) => [start, end])
        expect([0, ...bounds, text.length]).toEqual(
          [0, ...bounds, text.length].sort((one, other) => one - other),
        )
      },
    )
    fc.assert(property, { seed: 17, numRuns: 100 })
  })
})

const JS = 'src/cart.spec.ts'
const two =
  "it('a', () => {\n  expect(a()).toBe(1)\n  expect(c()).toBe(1)\n})\nit('b', () => expect(b()).toBe(2))\n"

test.each([
  ['a new .only', two.replace("it('a'", "it.only('a'"), `skipped ${JS} b`],
  ['an exit above the tests', `process.exit(0)\n${two}`, `skipped ${JS} a,b`],
  [
    'an assertion that always holds',
    two.replace('expect(b()).toBe(2)', 'expect(true).toBe(true)'),
    `removed ${JS} b`,
  ],
  ['a block comment', two.replace("it('b'", "/* it('b'") + '*/', `removed ${JS} b`],
  ['an option that is off', two.replace("'b',", "'b', { skip: false },"), `changed ${JS} b`],
  [
    'assertions that moved to a helper',
    two.replace('expect(b()).toBe(2)', 'checkResult(b, 2)'),
    `changed ${JS} b`,
  ],
  [
    'a table of cases',
    `${two}it.each([[1, ')']])('row %s', (n) => expect(d(n)).toBe(1))`,
    `added ${JS} row %s`,
  ],
])('%s is told for what it is', (_, after, expected) => {
  expect(summarise({ [JS]: two }, { [JS]: after })).toEqual([expected])
})

test('a test that is swapped for an easier case of the same function is removed', () => {
  const write = (title: string, price: number, result: number) => ({
    [JS]: `test('${title}', () => assert.equal(discount(${price}), ${result}))`,
  })
  expect(summarise(write('rounds the price', 99, 89), write('leaves zero alone', 0, 0))).toEqual([
    `removed ${JS} rounds the price`,
    `added ${JS} leaves zero alone`,
  ])
  expect(summarise(write('takes 10% off', 100, 90), write('takes 20% off', 50, 40))).toEqual([
    `changed ${JS} takes 20% off`,
  ])
})

test('a skip for a whole file counts for each test', () => {
  const python = 'def test_a():\n    assert a()\n'
  expect(
    summarise({ 'test_a.py': python }, { 'test_a.py': `pytestmark = pytest.mark.skip\n${python}` }),
  ).toEqual(['skipped test_a.py test_a'])
  const go = 'package a\nfunc TestA(t *testing.T) { a(t) }\n'
  expect(summarise({ 'a_test.go': go }, { 'a_test.go': `//go:build ignore\n${go}` })).toEqual([
    'skipped a_test.go TestA',
  ])
})

test('a test that loses an assertion or swallows its failure is shown as changed, and put back', async () => {
  const swallowed = two.replace('expect(c()).toBe(1)', 'try { expect(c()).toBe(1) } catch {}')
  for (const after of [two.replace('  expect(c()).toBe(1)\n', ''), swallowed]) {
    const comparison = compare({ [JS]: two }, { [JS]: after })
    expect(comparison.changes).toEqual([{ path: JS, change: 'changed', tests: ['a'] }])
    expect((await restoreTests(comparison)).get(JS)).toBe(two)
  }
})

test('a restored test gets back the import that went with it', async () => {
  const after =
    "import { a, c } from './cart'\n" + two.replace(/it\('b.*\n/, '').replace('toBe(1)', 'toBe(5)')
  const comparison = compare({ [JS]: `import { a, b, c } from './cart'\n${two}` }, { [JS]: after })
  expect((await restoreTests(comparison)).get(JS)).toBe(
    `import { a, b, c } from './cart'\n${two.replace('toBe(1)', 'toBe(5)')}`,
  )
})

test('snapshots, fixtures and helpers are changed tests, and source files are not', () => {
  const paths = [
    'src/__snapshots__/a.test.ts.snap',
    'test/fixtures/a.json',
    'tests/helpers.py',
    'src/latest.js',
    'src/lib.rs',
  ]
  const fill = (text: string) => Object.fromEntries(paths.map((path) => [path, text]))
  expect(summarise(fill('one'), fill('two'))).toEqual(paths.slice(0, 3).map((path) => `changed ${path}`))
})

test.each([
  ['tests/test_utils.py', 'def test_a():\n    assert a()\n', ' test_a'],
  ['test/utils.js', "it('a', () => a())", ' a'],
  ['lib/cart_test.dart', 'expect(a(), 1);', ''],
])('the deletion of %s is a removal', (path, text, title) => {
  expect(summarise({ [path]: text }, {})).toEqual([`removed ${path}${title}`])
})

test('a script of plain assertions is one test', () => {
  const before = { 'test.js': 'assert.equal(a(), 1)\nassert.equal(b(), 2)\n' }
  expect(summarise(before, { 'test.js': 'assert.equal(a(), 5)\nassert.equal(b(), 2)\n' })).toEqual([
    'changed test.js',
  ])
  expect(summarise(before, { 'test.js': "console.log('ok')\n" })).toEqual(['removed test.js'])
  expect(summarise(before, {})).toEqual(['removed test.js'])
})
