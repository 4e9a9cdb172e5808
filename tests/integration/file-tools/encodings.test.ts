import { writeFileSync } from 'node:fs'
import fc from 'fast-check'
import iconv from 'iconv-lite'
import { describe, expect, test } from 'vitest'
import { decodeText } from '../../../src/main/workspace/text'
import { fileTools } from '../../support/file-tools'

const source = (comment: string, value = 1) => `// ${comment}\nint retries = ${value};\n`

describe('B1 encodings', () => {
  test.each([
    ['gbk', '你好'],
    ['gbk', '中文'],
    ['gbk', '联通'],
    ['gbk', '是'],
    ['gbk', '测试'],
    ['gbk', '获取用户ID和name'],
    ['gbk', '初始化数据库连接，失败时重试三次。'],
    ['gbk', '這是繁體中文的註釋'],
    ['gb18030', '姓名里有𠮷字和表情😀'],
    ['cp950', '你好'],
    ['cp950', '這是繁體中文的註釋，許功蓋。'],
    ['shift_jis', 'テスト'],
    ['shift_jis', '設定を表示する。ソースの説明'],
    ['euc-jp', 'これは日本語のコメントです。設定を表示する。'],
    ['euc-kr', '이것은 한국어 주석입니다. 데이터베이스 연결을 초기화하고 실패하면 다시 시도합니다.'],
    ['windows-1252', 'café'],
    ['windows-1252', 'it’s “naïve” – 5 €'],
    ['windows-1252', 'Größe ändern, Übergröße'],
    ['windows-1252', 'configuração'],
    ['windows-1252', 'Ärger'],
    ['windows-1251', 'Привет, мир'],
  ])('B1 reads, searches and edits %s: %s', async (encoding, comment) => {
    const tools = fileTools({ 'a.c': iconv.encode(source(comment), encoding) })
    expect(await tools.read('a.c')).toContain(`1\t// ${comment}\n`)
    expect(await tools.grep(comment, { output_mode: 'content' })).toBe(`a.c:1:// ${comment}`)
    await tools.edit('a.c', '= 1;', `= 2; // ${comment}`)
    expect(tools.bytes('a.c')).toEqual(
      iconv.encode(`// ${comment}\nint retries = 2; // ${comment}\n`, encoding),
    )
  })

  test('B1 a whole-file write keeps the encoding', async () => {
    const tools = fileTools({ 'a.c': iconv.encode(source('中文注释'), 'gbk') })
    await tools.overwrite('a.c', source('新的内容', 2))
    expect(tools.bytes('a.c')).toEqual(iconv.encode(source('新的内容', 2), 'gbk'))
  })

  test.each([
    ['gbk', '中文注释', '😀', 'U+1F600'],
    ['windows-1252', 'café', '中', 'U+4E2D'],
    ['utf-8', 'plain', '\ud83d', 'U+D83D'],
  ])('B1 refuses text that %s cannot hold', async (encoding, comment, unfit, code) => {
    const before = iconv.encode(source(comment), encoding)
    const tools = fileTools({ 'a.c': before })
    await expect(tools.edit('a.c', 'retries', unfit)).rejects.toThrow(code)
    await expect(tools.overwrite('a.c', unfit)).rejects.toThrow(code)
    expect(tools.bytes('a.c')).toEqual(before)
  })

  test.each([
    ['UTF-8 with a stray byte', Buffer.from(source('déjà vu, naïve')), Buffer.from([0x92, 0x73]), 'déjà'],
    [
      'UTF-8 followed by GBK',
      Buffer.from(source('这是中文注释')),
      iconv.encode(source('后来加的'), 'gbk'),
      '中文',
    ],
    ['GBK cut in a character', iconv.encode(source('这是中文注释'), 'gbk'), Buffer.from([0xd6]), '中文'],
    ['UTF-16 cut in a unit', Buffer.from(`\ufeff${source('hi')}`, 'utf16le'), Buffer.from([0x41]), 'hi'],
  ])('B1 reads but refuses to change %s', async (_, start, end, word) => {
    const before = Buffer.concat([start, end])
    const tools = fileTools({ 'a.c': before })
    expect(await tools.read('a.c')).toContain(word)
    await expect(tools.edit('a.c', 'retries', 'tries', true)).rejects.toThrow(/damaged or mixes encodings/)
    expect(tools.bytes('a.c')).toEqual(before)
  })
})

describe('B9 byte order marks', () => {
  const encodings = ['utf-8', 'utf-16le', 'utf-16be', 'utf-32le', 'utf-32be']

  test.each(encodings)('B9 hides and restores the mark of %s', async (encoding) => {
    const marked = (text: string) => iconv.encode(text, encoding, { addBOM: true })
    const tools = fileTools({ 'a.txt': marked('first 中\r\nsecond\r\n') })
    expect(await tools.read('a.txt')).toMatch(/^1\tfirst 中\n2\tsecond/)
    await tools.edit('a.txt', 'first 中\nsecond', 'one 😀\ntwo')
    expect(tools.bytes('a.txt')).toEqual(marked('one 😀\r\ntwo\r\n'))
    await tools.overwrite('a.txt', '\ufeffnew\n')
    expect(tools.bytes('a.txt')).toEqual(marked('new\r\n'))
    expect(await decodeText(marked('{}'))).toMatchObject({ text: '{}', bom: true })
  })

  test.each(encodings.slice(0, 3))('B9 Grep matches the first line of marked %s', async (encoding) => {
    const tools = fileTools({ 'a.txt': iconv.encode('first 中\r\nsecond\r\n', encoding, { addBOM: true }) })
    expect(await tools.grep('^first 中$', { output_mode: 'content' })).toBe('a.txt:1:first 中')
  })

  test.each(['utf-16le', 'utf-16be'])('B9 unmarked %s is text, and stays unmarked', async (encoding) => {
    const tools = fileTools({ 'a.txt': iconv.encode('hello there\n', encoding) })
    await tools.edit('a.txt', 'there', 'you')
    expect(tools.bytes('a.txt')).toEqual(iconv.encode('hello you\n', encoding))
  })
})

describe('B2 line endings', () => {
  test.each([
    ['CRLF', 'a\r\nb\r\nc\r\n', 'a\nb', 'a\nx\ny', 'a\r\nx\r\ny\r\nc\r\n'],
    ['CRLF quoted as such', 'a\r\nb\r\n', 'a\r\nb', 'a\r\nx\r\nb', 'a\r\nx\r\nb\r\n'],
    ['LF quoted as CRLF', 'a\nb\n', 'a\r\nb', 'a\r\nx', 'a\nx\n'],
    ['a lone CR', 'a\rb\rc', 'a\nb', 'a\nx\nb', 'a\rx\rb\rc'],
    ['a match that starts at a break', 'a\r\nb\r\nc\r\n', '\nb', '', 'a\r\nc\r\n'],
    ['a new line among mixed ones', 'a\nb\nc\r\nd\n', 'c', 'c\nx', 'a\nb\nc\r\nx\r\nd\n'],
    ['quoted mixed lines', 'a\r\nb\nc\rd\r\ne\n', 'a\nb\nc\nd\ne', 'A\nb\nc\nD\ne', 'A\r\nb\nc\rD\r\ne\n'],
    ['an unended last line', 'a\nb\r\nc', 'c', 'c\nd', 'a\nb\r\nc\r\nd'],
  ])('B2 edits %s', async (_, before, oldString, newString, after) => {
    const tools = fileTools({ f: before })
    expect(await tools.read('f')).not.toContain('\r')
    await tools.edit('f', oldString, newString)
    expect(tools.text('f')).toBe(after)
  })

  test('B2 replace_all gives each place its own style', async () => {
    const tools = fileTools({ f: 'x\r\nx\nx\r\n' })
    await tools.edit('f', 'x', 'y\nz', true)
    expect(tools.text('f')).toBe('y\r\nz\r\ny\nz\ny\r\nz\r\n')
  })

  test.each([
    ['a\r\nb\r\n', 'x\ny\r\nz', 'x\r\ny\r\nz'],
    ['a\nb\n', 'x\r\ny\r\n', 'x\ny\n'],
    ['a\r\nb\nc\r\n', 'new\na\nb\nc\n', 'new\r\na\r\nb\nc\r\n'],
    ['', 'x\r\ny\n', 'x\r\ny\n'],
  ])('B2 a whole-file write over %j keeps its style', async (before, content, after) => {
    const tools = fileTools({ f: before })
    await tools.overwrite('f', content)
    expect(tools.text('f')).toBe(after)
  })
})

test('B11 an edit changes no byte outside its range, in any encoding and with any line endings', async () => {
  const tools = fileTools()
  const formats = [
    { encoding: 'utf-8', bom: false, words: ['中文', '😀', '“é”'] },
    { encoding: 'utf-8', bom: true, words: ['中文', '\ufeff'] },
    { encoding: 'utf-16le', bom: true, words: ['中文', '😀'] },
    { encoding: 'utf-16be', bom: true, words: ['中文', '😀'] },
    { encoding: 'gbk', bom: false, words: ['中文', '注释'] },
    { encoding: 'gb18030', bom: false, words: ['中文', '汉字😀'] },
    { encoding: 'cp950', bom: false, words: ['許功蓋', '中文'] },
    { encoding: 'shift_jis', bom: false, words: ['表示', 'ソース'] },
    { encoding: 'windows-1252', bom: false, words: ['café', 'it’s'] },
  ]
  const cases = fc.constantFrom(...formats).chain((format) => {
    const pieces = fc.constantFrom(...format.words, 'a', ' ', '\t', '$&', '\n', '\r\n', '\r')
    const text = fc.array(pieces, { maxLength: 15 }).map((parts) => parts.join(''))
    const ascii = fc.array(fc.constantFrom('b', "$'", '  ', '\n')).map((parts) => parts.join(''))
    return fc.record({
      format: fc.constant(format),
      head: text,
      inner: text.map(asciiOnly),
      tail: text,
      ascii,
    })
  })
  await fc.assert(
    fc.asyncProperty(cases, async ({ format, head, inner, tail, ascii }) => {
      const encode = (text: string) => iconv.encode(text, format.encoding)
      const start = encode(`${format.bom ? '\ufeff' : ''}# ${head} `)
      const end = encode(` ${tail}`)
      writeFileSync(tools.at('f'), Buffer.concat([start, encode(`<${inner}>`), end]))
      await tools.edit('f', lineFeeds(`<${inner}>`), `[${ascii}]`)

      const after = tools.bytes('f')
      expect(after.subarray(0, start.length)).toEqual(start)
      expect(after.subarray(-end.length)).toEqual(end)
      expect(lineFeeds(iconv.decode(after.subarray(start.length, -end.length), format.encoding))).toBe(
        `[${ascii}]`,
      )
    }),
    { seed: 11, numRuns: 150 },
  )
})

function asciiOnly(text: string) {
  return text.replace(/[\u0080-\uffff]/g, '')
}

function lineFeeds(text: string) {
  return text.replace(/\r\n?/g, '\n')
}
