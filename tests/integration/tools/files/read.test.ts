import { execFileSync } from 'node:child_process'
import { symlinkSync, truncateSync } from 'node:fs'
import iconv from 'iconv-lite'
import { describe, expect, test } from 'vitest'
import { sha256 } from '../../../../src/main/system/storage/blobs'
import { readTool } from '../../../../src/main/tools/read'
import { MAX_RESULT_CHARACTERS } from '../../../../src/main/tools/pipeline/tool'
import { writeTool } from '../../../../src/main/tools/write'
import { fileTools } from '../../../support/file-tools'
import { png } from '../../../support/pictures'

const posix = test.skipIf(process.platform === 'win32')
const PNG = png(3, 2)
const numbered = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, index) => `${word} ${index + 1}\r\n`).join('')

test('numbers lines, and says where to go on', async () => {
  const tools = fileTools({ f: 'a\nb\nc\n', empty: '' })
  expect(await tools.call(readTool, { file_path: 'f', offset: 2, limit: 1 })).toMatchObject({
    content: '2\tb\n\n[Lines 2-2 of 3. Continue with offset 3.]',
    details: { kind: 'read', path: 'f', lines: 1 },
    seen: { path: tools.at('f'), hash: sha256('a\nb\nc\n') },
  })
  expect(await tools.read('f', { offset: 0 })).toBe('1\ta\n2\tb\n3\tc')
  expect(await tools.read('f', { offset: 9 })).toContain('only 3 lines')
  expect(await tools.read('empty')).toContain('empty')
})

test('suggests near names, but only once the call runs', async () => {
  const tools = fileTools({ 'src/App.tsx': '', 'src/config.ts': '' })
  await tools.prepare(readTool, { file_path: 'src/App.js' })
  await expect(tools.read('src/App.js')).rejects.toThrow('Did you mean src/App.tsx?')
  await expect(tools.read('src/cofnig.ts')).rejects.toThrow('src/config.ts?')
  await expect(tools.read('srcs/config.ts')).rejects.toThrow('Did you mean src?')
  await expect(tools.read('src')).rejects.toThrow('LS')
})

test('knows an image by its bytes, not its name', async () => {
  const tools = fileTools({ 'shot.jpg': PNG, 'text.png': 'hello', 'cut.png': PNG.subarray(0, 40) })
  const { content } = await tools.call(readTool, { file_path: 'shot.jpg' })
  expect(content).toContainEqual(expect.objectContaining({ blob: sha256(PNG), mediaType: 'image/png' }))
  expect(await tools.workspace.blobs.get(sha256(PNG))).toEqual(PNG)
  expect(await tools.read('text.png')).toBe('1\thello')
  await expect(tools.read('cut.png')).rejects.toThrow('is damaged')
})

describe('limits', () => {
  test('a minified line is cut, never inside a character', async () => {
    const tools = fileTools({ f: `a${'😀'.repeat(500_000)}\nnext` })
    const text = await tools.read('f')
    expect(text.length).toBeLessThan(2500)
    expect(text.isWellFormed()).toBe(true)
    expect(text).toMatch(/more characters]\n2\tnext/)
  })

  test('following the offsets gives every line once, within the result limit', async () => {
    const tools = fileTools({ f: numbered(3000, 'x'.repeat(40)) })
    const numbers: number[] = []
    for (let offset = 1; offset;) {
      const text = await tools.read('f', { offset })
      expect(text.length).toBeLessThan(MAX_RESULT_CHARACTERS)
      numbers.push(...Array.from(text.matchAll(/^(\d+)\t/gm), (match) => Number(match[1])))
      offset = Number(/offset (\d+)/.exec(text)?.[1])
    }
    expect(numbers).toEqual(Array.from({ length: 3000 }, (_, index) => index + 1))
  })

  test.each(['utf-8', 'gbk', 'utf-16'])('reads deep in a huge %s file', async (encoding) => {
    const tools = fileTools({ f: iconv.encode(numbered(400_000, '日志记录'), encoding) })
    tools.settings.encoding = 'gbk'
    expect(await tools.read('f', { offset: 399_000, limit: 1 })).toMatch(/^399000\t日志记录 399000\n/)
    expect(await tools.read('f', { limit: 1 })).toMatch(/^1\t日志记录 1\n/)
  })

  posix('the start of a file larger than any buffer is read, and Stop ends a deep read', async () => {
    const tools = fileTools({ f: numbered(5000) })
    truncateSync(tools.at('f'), 8 * 1024 ** 3)
    expect(await tools.read('f', { limit: 2 })).toContain('Continue with offset 3')
    const reading = tools.read('f', { offset: 9000 })
    tools.stop.abort()
    await expect(reading).rejects.toThrow('aborted')
  })

  posix('pipes and devices are refused without being opened', async () => {
    const tools = fileTools({ f: 'x' })
    execFileSync('mkfifo', [tools.at('pipe')])
    await expect(tools.read('pipe')).rejects.toThrow('named pipe')
    await expect(tools.grep('x', { path: 'pipe' })).rejects.toThrow('named pipe')
    await expect(tools.prepare(writeTool, { file_path: 'pipe', content: '' })).rejects.toThrow('named pipe')
    await expect(tools.read('/dev/zero')).rejects.toThrow('device')
    expect(await tools.grep('x')).toBe('f')
  })

  test('binary files are described', async () => {
    const tools = fileTools({
      zip: Buffer.from('PK\x03\x04\0\0'),
      pdf: '%PDF-1.7\n',
      raw: Buffer.from([1, 2, 3, 200]),
    })
    expect(await tools.read('zip')).toContain('ZIP archive')
    expect(await tools.read('pdf')).toContain('damaged or incomplete PDF')
    expect(await tools.read('raw')).toContain('binary file of 4 bytes')
    await expect(tools.grep('PK', { path: 'zip' })).rejects.toThrow('binary')
  })
})

describe('LS', () => {
  posix('lists folders first, with hidden entries and links', async () => {
    const tools = fileTools({ '.env': '', 'a.txt': '', 'src/b.ts': '' })
    symlinkSync('src', tools.at('link'))
    expect(await tools.ls()).toBe('src/\n.env\na.txt\nlink -> src')
    await expect(tools.ls('a.txt')).rejects.toThrow('not a folder')
    expect(await fileTools().ls()).toContain('empty')
  })

  test('caps a crowded folder', async () => {
    const tools = fileTools(Object.fromEntries(Array.from({ length: 510 }, (_, index) => [`f${index}`, ''])))
    expect(await tools.ls()).toContain('first 500 of 510')
  })
})
