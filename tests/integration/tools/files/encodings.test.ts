import { writeFileSync } from 'node:fs'
import fc from 'fast-check'
import iconv from 'iconv-lite'
import { describe, expect, test } from 'vitest'
import { writeTool } from '../../../../src/main/tools/write'
import { decodeText, findEncoding } from '../../../../src/main/workspace/text/text'
import { fileTools } from '../../../support/file-tools'

const source = (comment: string, value = 1) => `// ${comment}\nint retries = ${value};\n`

const CAUSE_AND_REMEDIES = /not (valid )?UTF-8.*encoding set.*files\.encoding/s
const hex = (digits: string) => Buffer.from(digits, 'hex')
const join = (...parts: (string | Buffer)[]) => Buffer.concat(parts.map((part) => Buffer.from(part)))

describe('named encodings', () => {
  test.each([
    ['gbk', '联通'],
    ['GB2312', '获取用户ID和name'],
    ['gb18030', '姓名里有𠮷字和表情😀'],
    ['cp950', '這是繁體中文的註釋，許功蓋。'],
    ['Shift-JIS', '設定を表示する。ソースの説明'],
    ['euc-jp', '日本語'],
    ['euc-kr', '주석'],
    ['windows-1252', 'it’s “naïve” – 5 €'],
    ['windows-1251', 'Привет, мир'],
  ])('%s is never guessed, and is read, searched and edited once it is named', async (encoding, comment) => {
    for (const namedBy of ['Read', 'the project']) {
      const tools = fileTools({ 'a.c': iconv.encode(source(comment), encoding) })
      expect(await tools.read('a.c')).toMatch(/^1\t.*\ufffd/)
      expect(await tools.read('a.c')).toMatch(CAUSE_AND_REMEDIES)
      expect(await tools.grep(comment)).toMatch(CAUSE_AND_REMEDIES)
      expect(await tools.grep('//', { output_mode: 'content' })).toMatch(CAUSE_AND_REMEDIES)

      if (namedBy === 'Read') await tools.read('a.c', { encoding })
      else tools.settings.encoding = findEncoding(encoding)
      expect(await tools.read('a.c')).toContain(`1\t// ${comment}\n`)
      expect(await tools.grep(comment, { output_mode: 'content' })).toBe(`a.c:1:// ${comment}`)
      await tools.edit('a.c', '= 1;', `= 2; // ${comment}`)
      expect(tools.bytes('a.c')).toEqual(
        iconv.encode(`// ${comment}\nint retries = 2; // ${comment}\n`, encoding),
      )
      await tools.overwrite('a.c', source(comment, 3))
      expect(tools.bytes('a.c')).toEqual(iconv.encode(source(comment, 3), encoding))
    }
  })

  test('valid UTF-8, a marked file and a new file stay UTF-8 in a GBK project', async () => {
    const files = { 'a.c': source('中文'), 'b.c': source('ascii'), 'c.c': `\ufeff${source('中文')}` }
    const tools = fileTools(files)
    tools.settings.encoding = 'gbk'
    await tools.read('c.c', { encoding: 'big5' })
    for (const [name, text] of Object.entries(files)) {
      await tools.edit(name, 'retries', '次数')
      expect(tools.text(name)).toBe(text.replace('retries', '次数'))
    }
    await tools.call(writeTool, { file_path: 'd.c', content: '新' })
    expect(tools.text('d.c')).toBe('新')
  })

  test.each(['目录', 'ascii'])(
    'Read can name GBK for %s, whose bytes are valid UTF-8 too',
    async (comment) => {
      const tools = fileTools({ 'a.c': iconv.encode(source(comment), 'gbk') })
      expect(await tools.read('a.c', { encoding: 'gbk' })).toContain(comment)
      await tools.edit('a.c', 'retries', '次数')
      expect(tools.bytes('a.c')).toEqual(iconv.encode(source(comment).replace('retries', '次数'), 'gbk'))
    },
  )

  test('a file that is converted to UTF-8 loses the encoding that Read named', async () => {
    const tools = fileTools({ 'a.c': iconv.encode(source('中文'), 'gbk') })
    await tools.read('a.c', { encoding: 'gbk' })
    writeFileSync(tools.at('a.c'), source('中文'))
    await tools.edit('a.c', '中文', '注释')
    expect(tools.text('a.c')).toBe(source('注释'))
  })

  test.each(['klingon', 'base64', 'utf-7', 'constructor', '__proto__', '中文'])(
    '%s is no encoding',
    async (encoding) => {
      await expect(fileTools({ f: 'a' }).read('f', { encoding })).rejects.toThrow(/not a known encoding.*gbk/)
    },
  )

  test.each([
    ['gbk', '中文注释', '😀', 'U+1F600'],
    ['gb18030', '中文注释', '\ufffd', 'U+FFFD'],
    ['windows-1252', 'café', '中', 'U+4E2D'],
    ['utf-8', 'plain', '\ud83d', 'U+D83D'],
  ])('text that %s cannot hold is refused', async (encoding, comment, unfit, code) => {
    const before = iconv.encode(source(comment), encoding)
    const tools = fileTools({ 'a.c': before })
    await tools.read('a.c', { encoding })
    await expect(tools.edit('a.c', 'retries', unfit)).rejects.toThrow(code)
    await expect(tools.overwrite('a.c', unfit)).rejects.toThrow(code)
    expect(tools.bytes('a.c')).toEqual(before)
  })
})

describe('bytes that cannot be decoded', () => {
  test.each([
    ['UTF-8 with a stray byte', Buffer.from(source('déjà vu')), hex('9273')],
    ['UTF-8 followed by GBK', Buffer.from(source('中文')), iconv.encode('// 后来加的', 'gbk')],
    ['GBK cut in a character', iconv.encode(source('中文'), 'gbk'), hex('d6')],
  ])('an edit keeps those of %s', async (_, start, end) => {
    const tools = fileTools({ 'a.c': join(start, end) })
    await tools.edit('a.c', '= 1', '= 2')
    expect(tools.bytes('a.c').toString('latin1')).toBe(
      join(start, end).toString('latin1').replace('= 1', '= 2'),
    )
  })

  test('an edit keeps half a unit at the end of UTF-16', async () => {
    const cut = (text: string) => join(Buffer.from(`\ufeff${text}`, 'utf16le'), 'A')
    const tools = fileTools({ f: cut('one 中') })
    await tools.edit('f', 'one', '二')
    expect(tools.bytes('f')).toEqual(cut('二 中'))
  })

  test('only ASCII may be added or removed until the encoding is named', async () => {
    const before = iconv.encode(source('中文'), 'gbk')
    const tools = fileTools({ 'a.c': before })
    for (const change of [
      () => tools.edit('a.c', 'retries', '次数'),
      () => tools.edit('a.c', 'retries', '\ufffd'),
      () => tools.edit('a.c', '中文', 'text'),
      () => tools.overwrite('a.c', source('English')),
    ])
      await expect(change()).rejects.toThrow(CAUSE_AND_REMEDIES)
    expect(tools.bytes('a.c')).toEqual(before)
    await tools.overwrite('a.c', before.toString().replace('1', '2'))
    expect(tools.bytes('a.c')).toEqual(iconv.encode(source('中文', 2), 'gbk'))
  })

  test('a stray byte can be replaced once the file is named as UTF-8', async () => {
    const tools = fileTools({ f: join('it', hex('92'), 's ', hex('ff')) })
    await tools.read('f', { encoding: 'utf8' })
    await tools.edit('f', 'it\ufffds', 'it’s')
    expect(tools.bytes('f')).toEqual(join('it’s ', hex('ff')))
  })

  test.each([
    [join(hex('fe'), '\na\n', hex('ff'), '\nb\n'), '\ufffd\na\n'],
    [join('# ', hex('fe'), '\n ', hex('ff'), '\n'), '\ufffd\n '],
  ])('an edit is refused where it is unclear which of two such bytes stays: %#', async (before, removed) => {
    const tools = fileTools({ f: before })
    await tools.read('f', { encoding: 'utf-8' })
    await expect(tools.edit('f', removed, '')).rejects.toThrow(/look the same but differ in bytes/)
    expect(tools.bytes('f')).toEqual(before)
  })

  test('a large rewrite keeps a character that has two encodings', async () => {
    const lines = (word: string) => Array.from({ length: 800 }, (_, index) => `${word}${index}\n`).join('')
    const content = (word: string) => join(lines(word), hex('8790'), lines(word))
    const tools = fileTools({ f: content('old') })
    await tools.read('f', { encoding: 'shift_jis' })
    await tools.overwrite('f', `${lines('new')}≒${lines('new')}`)
    expect(tools.bytes('f')).toEqual(content('new'))
  })

  test('edits among broken bytes and characters with two encodings change nothing else', async () => {
    const tools = fileTools()
    const formats = [
      { encoding: undefined, added: 'x', odd: ['d6d0', 'b0a1', 'e4b8', 'ff', 'e4b8ad', 'efbfbd'] },
      { encoding: 'utf-8', added: '中', odd: ['e4b8', 'ff', '80', 'f09f98', 'eda080', 'efbfbd', 'f09f9880'] },
      { encoding: 'gbk', added: '中', odd: ['80', 'a2e3', 'a3a0', 'a1a1', 'ff', 'd6d0', 'd6'] },
      { encoding: 'gb18030', added: '😀', odd: ['80', 'a2e3', '813020', '9439fc36', '8431a437', 'ff'] },
      { encoding: 'shift_jis', added: '表', odd: ['8790', '81e0', 'ed40', 'fa5c', '955c', 'fd', '81'] },
      { encoding: 'big5', added: '功', odd: ['a2cc', 'a451', 'f9f9', 'a2a4', '8862', 'ff', 'a4'] },
      { encoding: 'windows-1252', added: 'é', odd: ['81', '8d', '9d', 'e9'] },
    ]
    const cases = fc.constantFrom(...formats).chain((format) => {
      const piece = fc.constantFrom(...format.odd.map(hex), join('a'), join(' '), join('\n'), join('\r\n'))
      const part = fc.array(piece, { maxLength: 8 }).map((pieces) => join(' ', ...pieces, ' '))
      return fc.record({ format: fc.constant(format), parts: fc.array(part, { minLength: 2, maxLength: 4 }) })
    })
    await fc.assert(
      fc.asyncProperty(cases, async ({ format: { encoding, added }, parts }) => {
        const around = (word: string) =>
          join(...parts.flatMap((part) => [iconv.encode(word, encoding ?? 'utf-8'), part]).slice(1))
        const name = `${encoding}.txt`
        writeFileSync(tools.at(name), around('<old>'))
        await tools.read(name, { encoding })
        await tools.edit(name, '<old>', `<${added}>`, true)
        expect(tools.bytes(name).toString('hex')).toBe(around(`<${added}>`).toString('hex'))
      }),
      { seed: 24, numRuns: 200 },
    )
  })
})

describe('byte order marks', () => {
  const encodings = ['utf-8', 'utf-16le', 'utf-16be', 'utf-32le', 'utf-32be']

  test.each(encodings)('hides and restores the mark of %s', async (encoding) => {
    const marked = (text: string) => iconv.encode(text, encoding, { addBOM: true })
    const tools = fileTools({ 'a.txt': marked('first 中\r\nsecond\r\n') })
    expect(await tools.read('a.txt')).toMatch(/^1\tfirst 中\n2\tsecond/)
    await tools.edit('a.txt', 'first 中\nsecond', 'one 😀\ntwo')
    expect(tools.bytes('a.txt')).toEqual(marked('one 😀\r\ntwo\r\n'))
    await tools.overwrite('a.txt', '\ufeffnew\n')
    expect(tools.bytes('a.txt')).toEqual(marked('new\r\n'))
    expect(decodeText(marked('{}'))).toMatchObject({ text: '{}', bom: true })
  })

  test.each(encodings.slice(0, 3))('Grep matches the first line of marked %s', async (encoding) => {
    const tools = fileTools({ 'a.txt': iconv.encode('first 中\r\nsecond\r\n', encoding, { addBOM: true }) })
    expect(await tools.grep('^first 中$', { output_mode: 'content' })).toBe('a.txt:1:first 中')
  })

  test.each(['utf-16le', 'utf-16be'])(
    'unmarked %s is text once it is named, and stays unmarked',
    async (encoding) => {
      const tools = fileTools({ 'a.txt': iconv.encode('hello there\n', encoding) })
      expect(await tools.read('a.txt')).toMatch(/binary file.*utf-16le/)
      await tools.read('a.txt', { encoding })
      await tools.edit('a.txt', 'there', 'you')
      expect(tools.bytes('a.txt')).toEqual(iconv.encode('hello you\n', encoding))
    },
  )
})

describe('line endings', () => {
  test.each([
    ['CRLF', 'a\r\nb\r\nc\r\n', 'a\nb', 'a\nx\ny', 'a\r\nx\r\ny\r\nc\r\n'],
    ['CRLF quoted as such', 'a\r\nb\r\n', 'a\r\nb', 'a\r\nx\r\nb', 'a\r\nx\r\nb\r\n'],
    ['LF quoted as CRLF', 'a\nb\n', 'a\r\nb', 'a\r\nx', 'a\nx\n'],
    ['a lone CR', 'a\rb\rc', 'a\nb', 'a\nx\nb', 'a\rx\rb\rc'],
    ['a match that starts at a break', 'a\r\nb\r\nc\r\n', '\nb', '', 'a\r\nc\r\n'],
    ['a new line among mixed ones', 'a\nb\nc\r\nd\n', 'c', 'c\nx', 'a\nb\nc\r\nx\r\nd\n'],
    ['quoted mixed lines', 'a\r\nb\nc\rd\r\ne\n', 'a\nb\nc\nd\ne', 'A\nb\nc\nD\ne', 'A\r\nb\nc\rD\r\ne\n'],
    ['an unended last line', 'a\nb\r\nc', 'c', 'c\nd', 'a\nb\r\nc\r\nd'],
  ])('edits %s', async (_, before, oldString, newString, after) => {
    const tools = fileTools({ f: before })
    expect(await tools.read('f')).not.toContain('\r')
    await tools.edit('f', oldString, newString)
    expect(tools.text('f')).toBe(after)
  })

  test('replace_all gives each place its own style', async () => {
    const tools = fileTools({ f: 'x\r\nx\nx\r\n' })
    await tools.edit('f', 'x', 'y\nz', true)
    expect(tools.text('f')).toBe('y\r\nz\r\ny\nz\ny\r\nz\r\n')
  })

  test.each([
    ['a\r\nb\r\n', 'x\ny\r\nz', 'x\r\ny\r\nz'],
    ['a\nb\n', 'x\r\ny\r\n', 'x\ny\n'],
    ['a\r\nb\nc\r\n', 'new\na\nb\nc\n', 'new\r\na\r\nb\nc\r\n'],
    ['', 'x\r\ny\n', 'x\r\ny\n'],
  ])('a whole-file write over %j keeps its style', async (before, content, after) => {
    const tools = fileTools({ f: before })
    await tools.overwrite('f', content)
    expect(tools.text('f')).toBe(after)
  })
})

test('an edit changes no byte outside its range, in any encoding and with any line endings', async () => {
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
      await tools.read('f', { encoding: format.encoding })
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
