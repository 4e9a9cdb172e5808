import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { REWORDED_MESSAGES } from '../../../src/renderer/ui/editor/load-monaco'

test('every count of hidden lines in the installed Monaco is reworded, so none reads "1 hidden lines"', () => {
  const folder = '../../../node_modules/monaco-editor/esm/vs/editor/browser/widget/diffEditor/features'
  const source = readFileSync(new URL(`${folder}/hideUnchangedRegionsFeature.js`, import.meta.url), 'utf8')
  const numbers = Array.from(source.matchAll(/localize\((\d+), '[^']*hidden lines/g), ([, number]) => number)
  expect(numbers).toEqual(Object.keys(REWORDED_MESSAGES))
})
