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

test('a glob with many stars is still expanded, so that deny rules see its files', () => {
  expect(['secret1', 'secret', 'other'].filter(segmentMatcher('*s*e*c*r*e*t*1'))).toEqual(['secret1'])
  expect(segmentMatcher(`${'*a'.repeat(40)}*b`)('a'.repeat(255))).toBe(false)
})

test('a set whose meaning depends on the locale is not predicted', () => {
  expect(() => segmentMatcher('[[:alpha:]]')).toThrow('not understood')
})

test.each([
  ['*', ['a', 'a\nb'], ['.a']],
  ['.e*', ['.env'], ['env']],
  ['[ab-cd]?', ['cx'], ['[ab-cd]x']],
  ['@(a)\\**', ['@(a)*', '@(a)*b'], ['a*']],
  ['*[a\\]', ['x[a]'], ['xa']],
  ['*a*b*c*d*', ['1abcd'], ['.abcd']],
  ['*(1).txt', ['a(1).txt'], ['1.txt']],
])('a shell reads %s with wildcards and sets only', (segment, matching, others) => {
  expect([...matching, ...others].filter(segmentMatcher(segment))).toEqual(matching)
})
