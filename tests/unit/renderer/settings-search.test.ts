import { expect, test } from 'vitest'
import { SETTINGS } from '../../../src/main/settings/settings'
import { findSettings } from '../../../src/renderer/app/settings-search'

function find(search: string) {
  const { items, fileOnly } = findSettings(search)
  return [...items, ...fileOnly].map(({ id }) => id)
}

test.each([
  ['dark', 'theme'],
  ['深色', 'theme'],
  ['  Small   MODEL ', 'providers'],
  ['小模型', 'providers'],
  ['"defaultMode":', 'defaultMode'],
  ['ｐｅｒｍｉｓｓｉｏｎｓ.deny', 'rules'],
  ['sound', 'notifyHow'],
  ['gbk', 'encoding'],
  ['/add-dir', 'folders'],
])('a search for %j finds the one setting', (search, id) => {
  expect(find(search)).toEqual([id])
})

test('a setting that has the word in its title comes first', () => {
  expect(find('mode').slice(0, 2)).toEqual(['defaultMode', 'providers'])
})

test('every key that the settings files can hold is found', () => {
  const names = SETTINGS.keys.flatMap(({ name, format = 'settings' }) => (format === 'settings' ? name : []))
  expect(names.filter((name) => find(name).length === 0)).toEqual([])
})
