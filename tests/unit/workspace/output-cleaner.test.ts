import fc from 'fast-check'
import iconv from 'iconv-lite'
import { expect, test } from 'vitest'
import { Secrets } from '../../../src/main/system/secrets/secrets'
import { OutputCleaner } from '../../../src/main/workspace/jobs/output-cleaner'

const KEY = 'sk-test-0123456789'

function clean(...chunks: (string | Buffer)[]) {
  const secrets = new Secrets()
  secrets.add(KEY)
  const cleaner = new OutputCleaner(secrets, 'gbk')
  const written = chunks.map((chunk) => {
    cleaner.peek()
    return cleaner.write(Buffer.from(chunk))
  })
  return written.join('') + cleaner.end()
}

test.for<[string, string | Buffer, string]>([
  ['colours', '\x1b[1;31mred\x1b[0m\x1b(B', 'red'],
  ['links and titles', '\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\', 'link'],
  ['a title that never ends', '\x1b]0;title\nkept\n', '0;title\nkept\n'],
  ['a spinner', '-\x1b[1G\x1b[0K\\\x1b[1G\x1b[0Kdone\n', 'done\n'],
  ['Windows line ends', 'a\r\nb\r\r\nc\r', 'a\nb\nc'],
  ['control characters', 'a\0b\x07\tc', 'ab\tc'],
  ['a key with colours inside', `sk-\x1b[31mtest\x1b[0m-0123456789 sk-te`, '[key hidden] sk-te'],
  ['UTF-8 where GBK is named', '中文字', '中文字'],
  ['GBK', iconv.encode('src/a.c:3: 错误：缺少分号', 'gbk'), 'src/a.c:3: 错误：缺少分号'],
  ['a long line of GBK', iconv.encode('错误 '.repeat(9000), 'gbk'), '错误 '.repeat(9000)],
])('%s', ([, bytes, text]) => {
  expect(clean(bytes)).toBe(text)
})

test('any chunking gives the same well-formed text, with no escape and no key', () => {
  const texts = [
    'a',
    '中',
    '😀',
    '\n',
    '\r',
    '\r\n',
    '\x1b',
    '[',
    '\x1b[31m',
    '\x1b[G',
    '\x1b]0;t',
    '\x07',
    '\x1b\\',
  ]
  const long = ['x'.repeat(5000), '字'.repeat(6000)]
  const piece = fc.oneof(
    {
      weight: 8,
      arbitrary: fc.constantFrom(...texts, ...long, KEY, 'sk-te').map((text) => Buffer.from(text)),
    },
    fc.constant(iconv.encode('错误', 'gbk')),
    fc.uint8Array({ maxLength: 4 }),
  )
  fc.assert(
    fc.property(
      fc.array(piece, { maxLength: 30, size: 'max' }),
      fc.array(fc.nat(), { maxLength: 30, size: 'max' }),
      (pieces, numbers) => {
        const bytes = Buffer.concat(pieces)
        // Cuts fall near where pieces meet, and not mostly within the long ones.
        const cuts = numbers.map(
          (number) => Buffer.concat(pieces.slice(0, number % 31)).length + (number % 7),
        )
        const ends = [...cuts.sort((one, other) => one - other), Infinity]
        const text = clean(bytes)
        expect(clean(...ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)))).toBe(text)
        expect(text.isWellFormed()).toBe(true)
        expect(['\x1b', '\r', '\0', KEY].filter((unwanted) => text.includes(unwanted))).toEqual([])
      },
    ),
    { seed: 9, numRuns: 500 },
  )
})
