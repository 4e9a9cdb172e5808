import fc from 'fast-check'
import { expect, test } from 'vitest'
import { globMatcher, splitGlob } from '../../../src/main/workspace/search/globs'

test.each([
  ['{id}.ts', ['src/{id}.ts'], ['i.ts']],
  ['{{cookiecutter.name}}/*.py', ['{{cookiecutter.name}}/a.py'], ['other/a.py']],
  ['file{1..3}.txt', ['file2.txt', 'file{1..3}.txt'], ['file4.txt', 'file02.txt']],
  ['{08..11}-{a..c}', ['09-b', '11-a'], ['9-b', '09-d']],
  ['*.{a,{b,c}x,}', ['f.a', 'f.cx', 'f.', 'f.{a,{b,c}x,}'], ['f.c']],
  ['{*.md,src/*.ts}', ['docs/a.md', 'src/a.ts'], ['lib/src/a.ts']],
  ['*.@(js|ts)', ['a/b.js', 'b.ts'], ['b.jsts']],
  ['src/!(*.test).ts', ['src/a.ts'], ['src/a.test.ts', 'src/b/a.ts']],
  ['+(ab|c)?(.x)', ['abcab', 'c.x'], ['.x', 'a']],
  ['app/(shop)/[...slug]/*', ['app/(shop)/[...slug]/page.tsx'], ['app/shop/[...slug]/page.tsx']],
  ['a{b+(', ['a{b+('], ['ab']],
  ['build/', ['build/a', 'x/build/a/b'], ['build', 'rebuild/a']],
  ['?[!a]\\*', ['😀b*'], ['ba*', 'bbb']],
])('%s matches what it should', (pattern, matching, others) => {
  expect([...matching, ...others].filter(globMatcher(pattern))).toEqual(matching)
})

test('a group is not taken for a folder to start in', () => {
  expect(splitGlob('app/(shop)/@(a|b)/x')).toEqual({ folder: 'app/(shop)/', rest: '/@(a|b)/x' })
})

test.each([`${'*a'.repeat(40)}*b`, `${'{a,aa}'.repeat(100)}*b`, '*(*(*(*(a|aa))))b', '!(!(!(!(*))))b'])(
  'a pattern that never ends as a regular expression gives its answer: %#',
  (pattern) => {
    const name = 'a'.repeat(200)
    expect([name, `${name}b`].filter(globMatcher(pattern))).toEqual([`${name}b`])
  },
)

test('a pattern that would still be slow is refused', () => {
  expect(() => globMatcher('+(a)'.repeat(5))).toThrow('Use fewer')
})

test('stars, question marks and lists mean the same as in a regular expression', () => {
  const sources = {
    a: 'a',
    b: 'b',
    '*a': '[^/]*a',
    '?': '[^/]',
    '{a,bb}': '(a|bb)',
    '+(ab)': '(ab)+',
    '/**/a': '/(.*/)?a',
  }
  const pieces = fc.array(fc.constantFrom(...Object.entries(sources)), { maxLength: 4 })
  const property = fc.property(
    pieces,
    fc.string({ unit: fc.constantFrom('a', 'a', 'b', '/'), maxLength: 6 }),
    (parts, name) => {
      const expected = new RegExp(`^x/x${parts.map(([, source]) => source).join('')}$`).test(`x/x${name}`)
      expect(globMatcher(`x/x${parts.map(([glob]) => glob).join('')}`)(`x/x${name}`)).toBe(expected)
    },
  )
  fc.assert(property, { seed: 1, numRuns: 2000 })
})
