import { expect, test } from 'vitest'
import { segmentMatcher } from '../../../src/main/permissions/shell/patterns'

const NAMES = ['.', '..', '.env', 'a', 'b', '(a)', '{a,b}', '!a']

test.each([
  ['.*', ['.', '..', '.env']],
  ['.*[!v]', ['..']],
  ['?', ['a', 'b']],
  ['[!a]', ['b']],
  ['(*)', ['(a)']],
  ['{a,*', ['{a,b}']],
  ['!*', ['!a']],
  ['\\*', []],
])('the glob %s matches what an old bash would expand it to', (glob, expected) => {
  expect(NAMES.filter(segmentMatcher(glob))).toEqual(expected)
})

test('a set whose meaning depends on the locale is not predicted', () => {
  expect(() => segmentMatcher('[[:alpha:]]')).toThrow('not understood')
})
