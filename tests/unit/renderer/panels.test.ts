import fc from 'fast-check'
import i18next from 'i18next'
import { expect, test } from 'vitest'
import type { ChangedFile } from '#contract/review'
import { panelsEn } from '../../../src/renderer/i18n/en/panels'
import { suggestSubject } from '../../../src/renderer/features/changes/commit-defaults'
import { pathReference } from '../../../src/renderer/features/transcript/links'
import { mergeEdits } from '../../../src/renderer/state/review/merge-edits'

const LABELS = { mine: 'mine', theirs: 'theirs' }

test('edits to different lines merge, and edits to the same line both stay', async () => {
  expect(await mergeEdits('a\nb\nc\n', 'A\nb\nc\n', 'a\nB\nc\nd\n', LABELS)).toBe('A\nB\nc\nd\n')
  expect(await mergeEdits('a\nb\n', 'a\n1\n', 'a\n2\n', LABELS)).toBe(
    'a\n<<<<<<< mine\n1\n=======\n2\n>>>>>>> theirs\n',
  )
})

test('a merge loses no line that either side wrote', async () => {
  const base = ['a', 'b', 'c', 'd', 'e']
  const steps = fc.array(fc.constantFrom('keep', 'drop', 'change', 'add'), { minLength: 5, maxLength: 5 })
  const edited = (side: string, chosen: string[]) =>
    base.flatMap(
      (line, at) => ({ keep: [line], change: [side + at], add: [line, side + at] })[chosen[at]!] ?? [],
    )
  await fc.assert(
    fc.asyncProperty(steps, steps, async (one, other) => {
      const [mine, theirs] = [edited('m', one), edited('t', other)]
      const merged = await mergeEdits(base.join('\n'), mine.join('\n'), theirs.join('\n'), LABELS)
      const written = [...mine, ...theirs].filter((line) => !base.includes(line))
      expect(merged.split('\n')).toEqual(expect.arrayContaining(written))
    }),
  )
})

test.each([
  ['src/a.ts:42', { path: 'src/a.ts', line: 42 }],
  ['a.ts:42:7', { path: 'a.ts', line: 42 }],
  ['文档/说明.md#L3-L9', { path: '文档/说明.md', line: 3 }],
  ['C:\\code\\a.ts:2', { path: 'C:\\code\\a.ts', line: 2 }],
  ['Makefile', { path: 'Makefile' }],
  ['useState', null],
  ['https://example.com/a.ts', null],
  ['javascript:open/a.b', null],
  ['src/a.ts\n', null],
])('%j as a path', (text, expected) => {
  expect(pathReference(text)).toEqual(expected)
})

test.each([
  ['please fix the failing test. It is in src', ['src/a.ts'], 'Fix the failing test'],
  ['请修复登录页面的样式。', ['src/a.ts'], '修复登录页面的样式'],
  [
    'Make @src/a.ts match the design, and keep the tests green whi…',
    ['src/a.ts'],
    'Make src/a.ts match the design',
  ],
  ['Why is it slow?', ['src/a.ts', 'b.ts'], 'Update a.ts and b.ts'],
  ['Go', ['a', 'b', 'c'], 'Update a and 2 other files'],
])('the commit subject for the title %j', async (title, paths, expected) => {
  const t = await i18next
    .createInstance()
    .init({ lng: 'en', resources: { en: { translation: panelsEn } }, showSupportNotice: false })
  const files = paths.map((path) => ({ path, status: 'modified', revertible: true }) as ChangedFile)
  expect(suggestSubject(title, files, t)).toBe(expected)
})
