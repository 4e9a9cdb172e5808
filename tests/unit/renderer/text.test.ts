import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { en } from '../../../src/renderer/i18n/en/catalogue'
import { zh } from '../../../src/renderer/i18n/zh/catalogue'
import { completeMention, mentionAt } from '../../../src/renderer/features/composer/completion'
import { openableAddress } from '../../../src/renderer/features/transcript/links'
import { revealHidden } from '../../../src/renderer/ui/ExactText'
import { formatAgo, formatElapsed } from '../../../src/renderer/ui/format'
import { splitBlocks } from '../../../src/renderer/features/transcript/markdown-syntax'

describe('Markdown blocks', () => {
  test.each([
    [['# Title\n\n', 'One\ntwo\n\n', 'Three']],
    [['```ts\na\n\nb\n```\n\n', 'After']],
    [['````md\n```\n\ninner\n```\n````\n\n', 'After']],
    [['~~~\nstill open\n\nmore']],
    [['1. One\n\n   more\n\n2. Two\n\n', 'After']],
    [['- ```sh\n  a\n  ```\n\n', 'After']],
    [['```inline``` code\n\n', 'After']],
    [['```\r\na\r\n\r\nb\r\n```\r\n\r\n', 'After']],
  ])('%j', (blocks) => expect(splitBlocks(blocks.join(''))).toEqual(blocks))

  test('lose no text', () => {
    const pieces = fc.array(fc.constantFrom('\n', '\n\n', '```', '- ', '1. ', '  ', 'word'))
    fc.assert(fc.property(pieces, (parts) => splitBlocks(parts.join('')).join('') === parts.join('')))
  })
})

test('only http, https and mailto addresses can be opened', () => {
  for (const address of ['https://a.test/', 'http://a.test/', 'mailto:a@a.test'])
    expect(openableAddress(address)).toBe(address)
  for (const address of [
    'javascript:void 0',
    ' JavaScript:void 0',
    'file:///a',
    'coppice://app/',
    '//a.test',
    'a.md',
  ]) {
    expect(openableAddress(address)).toBeNull()
  }
})

test('characters that hide or reorder a command are shown by their codes', () => {
  const shown = revealHidden('a\u202eb\u200b\r\u00a0 中文\n\tc').map(({ text, hidden }) =>
    hidden ? `<${text}>` : text,
  )
  expect(shown.join('')).toBe('a<U+202E>b<U+200B><U+000D><U+00A0> 中文\n\tc')
})

describe('the message box', () => {
  test.each([
    ['See @sr|', 'src/a.ts', 'See @src/a.ts |'],
    ['See @s|rc now', 'src/a.ts', 'See @src/a.ts |now'],
    ['@"my n|', 'my notes.md', '@"my notes.md" |'],
    ['看看@a|的内容', 'a.ts', '看看 @a.ts |的内容'],
  ])('completes %s', (typed, path, expected) => {
    const text = typed.replace('|', '')
    const mention = mentionAt(text, typed.indexOf('|'))
    expect(mention && completeMention(text, mention, path)).toEqual({
      text: expected.replace('|', ''),
      caret: expected.indexOf('|'),
    })
  })

  test.each(['me@example.com', '@a.ts ', '@"a b" '])('sees no open mention in %j', (text) => {
    expect(mentionAt(text, text.length)).toBeNull()
  })
})

test('times', () => {
  expect([-5, 14_000, 3_723_000].map(formatElapsed)).toEqual(['0:00', '0:14', '1:02:03'])
  const now = new Date(2030, 5, 15, 12).getTime()
  expect(formatAgo(now - 5000, now, 'en')).toBeNull()
  expect(formatAgo(new Date(2030, 5, 14, 9).getTime(), now, 'en')).toBe('yesterday')
})

test('both catalogues fill in the same values', () => {
  const valuesIn = (catalogue: object, prefix = ''): string[] =>
    Object.entries(catalogue).flatMap(([key, text]: [string, string | object]) => {
      if (typeof text !== 'string') return valuesIn(text, `${prefix}${key}.`)
      return key.endsWith('_one')
        ? []
        : [...new Set(text.match(/{{.*?}}/g))].map((value) => prefix + key + value)
    })
  expect(valuesIn(zh).sort()).toEqual(valuesIn(en).sort())
})

test('a refusal has no blank to fill, since its detail is shown under it', () => {
  const texts = [en, zh].flatMap(({ refusal }) => Object.values(refusal))
  expect(texts.filter((text) => text.includes('{{'))).toEqual([])
})
