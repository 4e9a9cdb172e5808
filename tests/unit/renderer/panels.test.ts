import i18next from 'i18next'
import { expect, test } from 'vitest'
import type { ChangedFile } from '#contract/review'
import { panelsEn } from '../../../src/renderer/i18n/en/panels'
import { suggestSubject } from '../../../src/renderer/features/changes/commit-defaults'
import { pathReference } from '../../../src/renderer/features/transcript/links'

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
