import fc from 'fast-check'
import { expect, test } from 'vitest'
import { globMatcher, splitGlob } from '../../../src/main/system/fs/globs'

test.each([
  ['{id}.ts', ['src/{id}.ts'], ['i.ts']],
  ['{{cookiecutter.name}}/*.py', ['{{cookiecutter.name}}/a.py'], ['other/a.py']],
  ['file{1..3}.txt', ['file2.txt', 'file{1..3}.txt'], ['file4.txt', 'file02.txt']],
  ['{08..11}-{a..c}', ['09-b', '11-a'], ['9-b', '09-d']],
  ['*.{a,{b,c}x,}', ['f.a', 'f.cx', 'f.', 'f.{a,{b,c}x,}'], ['f.c']],
  ['{*.md,src/*.ts}', ['docs/a.md', 'src/a.ts'], ['lib/src/a.ts']],
  ['*.@(js|ts)', ['a/b.js', 'b.ts'], ['b.jsts']],
  ['src/!(*.test).ts', ['src/a.ts'], ['src/a.test.ts', 'src/b/a.ts']],
  ['src/**/!(index).ts', ['src/a/indexer.ts', 'src/index.test.ts'], ['src/index.ts', 'src/a/index.ts']],
  ['!(*.test|*.spec|*.d|*.e2e).{ts,tsx}', ['a.ts', 'a.tests.tsx'], ['a.spec.tsx', 'b/a.d.ts']],
  ['!(lib)/*.js', ['library/a.js'], ['lib/a.js']],
  ['**/*.test.*.ts', ['a/b.test.c.ts', 'b.test.test.c.ts'], ['a.test/b.c.ts', 'b.test.ts']],
  ['*a*b*c*d*', ['x/1a2b3c4d5', 'dabcd'], ['abdc', 'a/bcd']],
  ['*a*a*a*a*a*a*a*a*a*b', [`${'a'.repeat(9)}b`], ['a'.repeat(255), `${'a'.repeat(8)}b`]],
  ['+(ab|c)?(.x)', ['abcab', 'c.x'], ['.x', 'a']],
  ['app/(shop)/[...slug]/*', ['app/(shop)/[...slug]/page.tsx'], ['app/shop/[...slug]/page.tsx']],
  ['app/[user-id]/(shop)/*.{ts,tsx}', ['app/[user-id]/(shop)/a.ts'], ['app/s/(shop)/a.ts']],
  ['[[...slug]]/[id].ts', ['[[...slug]]/[id].ts', '[[...slug]]/i.ts'], ['s/i.ts']],
  ['*.+(js|jsx|ts|tsx)', ['a.jsx'], ['a.css']],
  ['v+([0-9])', ['v12'], ['v', 'v1a']],
  ['**/src/**/{*foo*,*bar*,*a*b*}.ts', ['src/foo.ts', '.x/src/y/bar1.ts'], ['foo.ts']],
  ['*-*-*-*.json', ['a-b-c-d.json'], ['a-b-c.json']],
  ['src/**.ts', ['src/a.ts', 'src/b/a.ts'], ['a.ts']],
  ['a{b+(', ['a{b+('], ['ab']],
  ['build/', ['build/a', 'x/build/a/b'], ['build', 'rebuild/a']],
  ['?[!a]\\*', ['😀b*'], ['ba*', 'bbb']],
])('%s matches what it should', (pattern, matching, others) => {
  expect([...matching, ...others].filter(globMatcher(pattern))).toEqual(matching)
})

test('a group is not taken for a folder to start in', () => {
  expect(splitGlob('app/(shop)/@(a|b)/x')).toEqual({ folder: 'app/(shop)/', rest: '/@(a|b)/x' })
})

test.each([
  [`${'*[ab]'.repeat(5)}c`, 'Use fewer, or search in several steps'],
  ['*[a]*[a]*/*[a]*[a]*/b', 'too many wildcards'],
  ['*!(a)!(a)*b', 'too many wildcards'],
  ['**/a/'.repeat(6), 'too many wildcards'],
  ['!(!(!(!(*))))b', 'cannot hold another'],
  [`${'@(a|aa)'.repeat(40)}b`, 'too many wildcards'],
  [`${'?(a)'.repeat(40)}b`, 'too many wildcards'],
  ['*[a]*[a]*[a]*{b..z}', 'too many wildcards'],
  [`${'{a,b}'.repeat(100)}*b`, 'Use * in place of a list'],
  ['{1..999999999999}', 'Use * in place of a list'],
  ['*(*(*(*(a|aa))))b', 'Use @(a|b) or * instead'],
  ['+(a|b|ab)c', 'Use @(a|b) or * instead'],
  ['[z-a]', 'bad range'],
])(
  'a glob that is invalid or could freeze the app is refused, with the next step: %#',
  (pattern, message) => {
    expect(() => globMatcher(pattern)).toThrow(message)
  },
)

test('any name matches itself, once its wildcards are escaped', () => {
  const name = fc.string({
    unit: fc.constantFrom(...Array.from('ad1 .-+^$|"\'!@(){}[],*?\\中😀')),
    minLength: 1,
  })
  const property = fc.property(name, (text) => {
    expect(globMatcher(`x${text.replace(/[*?[{(\\]/g, '\\$&')}`)(`x${text}`)).toBe(true)
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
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
  const pieces = fc.array(fc.constantFrom(...Object.entries(sources)), { maxLength: 3 })
  const property = fc.property(
    pieces,
    fc.string({ unit: fc.constantFrom('a', 'a', 'b', '/'), maxLength: 6 }),
    (parts, name) => {
      const expected = new RegExp(`^x/x${parts.map(([, source]) => source).join('')}$`).test(`x/x${name}`)
      expect(globMatcher(`x/x${parts.map(([glob]) => glob).join('')}`)(`x/x${name}`)).toBe(expected)
    },
  )
  fc.assert(property, { seed: 1, numRuns: 1000 })
})
