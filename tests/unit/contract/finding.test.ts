import fc from 'fast-check'
import { expect, test } from 'vitest'
import { fenced } from '#contract/fenced'
import { countMatches, stripMarkdown } from '#contract/finding'
import { splitAtFences } from '../../../src/renderer/features/transcript/user-text'

test.each([
  ['The **net** price is _low_, ~~not~~ ***high***', 'The net price is low, not high'],
  ['**a *b* c**', 'a b c'],
  ['Q&amp;A at <https://example.com> and `&lt;`', 'Q&A at https://example.com and &lt;'],
  ['总价**含税**。', '总价含税。'],
  ['## Plan\n1. See [the docs](https://example.com)\n> - [x] `a_b * c`', 'Plan See the docs a_b * c'],
  ['| Item | Price |\n|---|--:|\n| Tea | 3 |', 'Item Price Tea 3'],
  ['snake_case_name, 2 * 3 * 4, \\*stars\\*', 'snake_case_name, 2 * 3 * 4, *stars*'],
  ['```py\n# not a **heading**\n```', '# not a **heading**'],
])('%j is searched as it reads', (markdown, shown) => {
  expect(stripMarkdown(markdown).trim().replace(/\s+/g, ' ')).toBe(shown)
  expect(countMatches(stripMarkdown(markdown), shown)).toBe(1)
})

test('quoted text comes out of its fences unchanged, whatever it holds', () => {
  const text = fc.string({ unit: fc.constantFrom('`', '\n', '*', 'a', ' ', '#'), minLength: 1 })
  const holds = (quoted: string) => {
    expect(stripMarkdown(fenced('text', quoted))).toBe(`${quoted}\n`)
    expect(splitAtFences(`Look\n\n${fenced('terminal', quoted)}\nWhy?`)).toEqual([
      { text: 'Look' },
      { text: quoted, language: 'terminal' },
      { text: 'Why?' },
    ])
  }
  fc.assert(fc.property(text, holds), { seed: 12 })
})
