import { symlinkSync, utimesSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { globTool } from '../../../../src/main/tools/glob'
import { MAX_RESULT_CHARACTERS } from '../../../../src/main/tools/pipeline/tool'
import { FileIndex } from '../../../../src/main/workspace/search/file-index'
import { PathShortlist } from '../../../../src/main/workspace/search/completion-thread'
import { fileTools } from '../../../support/file-tools'
import { scratchFolder } from '../../../support/folder'

const posix = test.skipIf(process.platform === 'win32')
const content = { output_mode: 'content' }
const project = {
  '.gitignore': 'node_modules/\ndist/\n*.gen.ts\n*.log\n',
  '.git/config': 'needle',
  '.github/ci.yml': 'needle',
  'debug.log': 'needle',
  'node_modules/p/index.ts': 'needle',
  'node_modules/p/dist/main.ts': 'needle',
  'src/a.ts': 'needle',
  'src/a.gen.ts': 'needle',
  'src/[id]/page.tsx': 'needle',
}
const listed = (text: string) => (text.split(/\n\n|^\[/)[0] ?? '').split('\n').filter(Boolean).sort()
const many = (count: number, text = '') =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`f${index}.txt`, text]))

describe('Glob', () => {
  test.each([
    ['**/*', ['.github/ci.yml', '.gitignore', 'src/[id]/page.tsx', 'src/a.ts']],
    ['*.ts', ['src/a.ts']],
    ['./src/*.{ts,tsx}', ['src/a.ts']],
    ['src/**/*.{ts,tsx}', ['src/[id]/page.tsx', 'src/a.ts']],
    ['src/[id]/*', ['src/[id]/page.tsx']],
    ['src/[a-c].t?', ['src/a.ts']],
    ['src/a.ts', ['src/a.ts']],
    ['*.log', ['debug.log']],
    ['node_modules/p/**/*.ts', ['node_modules/p/dist/main.ts', 'node_modules/p/index.ts']],
    ['**/config', []],
  ])('finds %s', async (pattern, files) => {
    expect(listed(await fileTools(project).glob(pattern))).toEqual(files)
  })

  test('gives the newest hundred', async () => {
    const tools = fileTools(many(120))
    for (let index = 0; index < 120; index++) utimesSync(tools.at(`f${index}.txt`), index, index)
    expect(await tools.glob('*.txt')).toMatch(/^f119\.txt\n.*\nf20\.txt\n\n\[The newest 100 of 120/s)
  })

  test('declares the folder that it really searches', async () => {
    const outside = scratchFolder({ 'a.txt': '' })
    const tools = fileTools()
    for (const pattern of [`${outside}/*.txt`, `../${path.basename(outside)}/**`]) {
      expect((await tools.prepare(globTool, { pattern })).effects).toMatchObject([
        { kind: 'read', path: outside },
      ])
      expect(await tools.glob(pattern)).toBe(path.join(outside, 'a.txt'))
    }
    await expect(tools.glob('*/../../*')).rejects.toThrow('..')
  })
})

describe('Grep', () => {
  test.each([
    [{}, ['.github/ci.yml', 'src/[id]/page.tsx', 'src/a.ts']],
    [{ glob: '*.ts' }, ['src/a.ts']],
    [{ glob: '*.ts, *.{yml,yaml}' }, ['.github/ci.yml', 'src/a.ts']],
    [{ glob: 'a/**/*.c b/**/*.c c/**/*.c d/**/*.c src/**/*.ts' }, ['src/a.ts']],
    [{ glob: '!src' }, ['.github/ci.yml']],
    [{ path: 'src', glob: 'src/*.ts' }, ['src/a.ts']],
    [{ type: 'yaml' }, ['.github/ci.yml']],
    [{ path: 'node_modules/p' }, ['node_modules/p/dist/main.ts', 'node_modules/p/index.ts']],
    [{ path: 'debug.log' }, ['debug.log:1:needle']],
  ])('searches %j', async (input, files) => {
    expect(listed(await fileTools(project).grep('needle', input))).toEqual(files)
  })

  test.each([
    ['two', content, 'f:2:two two'],
    ['TWO', { ...content, '-i': true, '-n': false }, 'f:two two'],
    ['tw.', { '-o': true }, 'f:2:two\nf:2:two'],
    ['one|five', { '-A': 1 }, 'f:1:one\nf-2-two two\n--\nf:5:five'],
    ['four', { context: 1, '-A': 0 }, 'f-3---flag\nf:4:four'],
    ['two', { output_mode: 'count' }, 'f:1'],
    ['four.*five', { ...content, multiline: true }, 'f:4:four\nf:5:five'],
    ['one\\r?\\ntwo', { multiline: true }, 'f'],
    ['--flag', content, 'f:3:--flag'],
    ['f(?=our)', content, 'f:4:four'],
    ['^four$', content, 'f:4:four'],
  ])('matches %s with %j', async (pattern, input, result) => {
    const tools = fileTools({ f: 'one\r\ntwo two\r\n--flag\r\nfour\r\nfive\r\n' })
    expect(await tools.grep(pattern, input)).toBe(result)
  })

  test('a line break in a pattern matches CRLF too', async () => {
    const tools = fileTools({ crlf: 'one\r\ntwo\r\n', lf: 'one\ntwo\n' })
    expect(await tools.grep('one\\ntwo')).toBe('crlf\nlf')
  })

  test('explains a bad call', async () => {
    const tools = fileTools({ f: 'x' })
    await expect(tools.grep('useState(')).rejects.toThrow('backslash')
    await expect(tools.grep('x', { type: 'nope' })).rejects.toThrow('Use glob')
    expect(await tools.grep('absent')).toContain('No matches')
    expect(await fileTools().grep('absent')).not.toContain('could not')
  })

  test('pages cover every line once, within the result limit', async () => {
    const tools = fileTools(many(60, `hit ${'x'.repeat(5000)}\nhit\n`))
    const places: string[] = []
    for (let offset = 0; offset >= 0;) {
      const text = await tools.grep('hit', { ...content, head_limit: 0, offset })
      expect(text.length).toBeLessThan(MAX_RESULT_CHARACTERS)
      places.push(...(text.match(/^f\d+\.txt:\d/gm) ?? []))
      offset = Number(/offset (\d+)/.exec(text)?.[1])
    }
    expect([places.length, new Set(places).size]).toEqual([120, 120])
    expect(await tools.grep('hit', { head_limit: 1, offset: 1 })).toMatch(/^f1\.txt\n\n.*offset 2/)
  })

  test('-o reaches into a minified line', async () => {
    const tools = fileTools({ f: `${'x'.repeat(1_000_000)}needle${'y'.repeat(1_000_000)}` })
    expect(await tools.grep('.{0,3}needle.{0,3}', { '-o': true })).toBe('f:1:xxxneedleyyy')
  })

  posix('odd names come through whole', async () => {
    const tools = fileTools({ '-': 'x', '--pre=a': 'x', 'a:1:b': 'x', 'two\nlines': 'x' })
    expect(await tools.grep('x', content)).toBe('-:1:x\n--pre=a:1:x\na:1:b:1:x\ntwo\nlines:1:x')
  })
})

describe('the walk', () => {
  posix('follows no link out of the folder', async () => {
    const outside = scratchFolder({ 'secret.txt': 'needle' })
    const tools = fileTools({ f: '' })
    symlinkSync(outside, tools.at('door'))
    symlinkSync(path.join(outside, 'secret.txt'), tools.at('link.txt'))
    expect(await tools.grep('needle')).toContain('No matches')
    expect(await tools.glob('**/*.txt')).toContain('No files')
  })

  test('obeys .gitignore without a repository, but not one from above a repository', async () => {
    expect(await fileTools({ '.gitignore': 'b', a: 'x', b: 'x' }).grep('x')).toBe('a')
    const home = scratchFolder({ '.gitignore': 'b', 'p/.git/HEAD': '', 'p/a': 'x', 'p/b': 'x' })
    expect(await fileTools({}, path.join(home, 'p')).grep('x')).toBe('a\nb')
  })

  test('never enters .git, and ends on Stop', async () => {
    const tools = fileTools(project)
    await expect(tools.glob('.git/*')).rejects.toThrow('not searched')
    const searching = tools.grep('needle')
    tools.stop.abort()
    await expect(searching).rejects.toThrow('aborted')
  })
})

describe('@ completion', () => {
  test('offers the top level first, a folder’s content, and fuzzy matches', async () => {
    const index = new FileIndex(
      fileTools({ ...project, 'README.md': '', '文档/说明.md': '' }).workspace.search,
    )
    expect((await index.complete('')).slice(0, 3)).toEqual(['src/', '文档/', 'README.md'])
    expect(await index.complete('src/')).toEqual(['src/[id]/', 'src/a.ts', 'src/[id]/page.tsx'])
    expect(await index.complete('pgtsx')).toEqual(['src/[id]/page.tsx'])
    expect(await index.complete('说明')).toEqual(['文档/说明.md'])
    expect(await index.complete('node_modules')).toEqual([])
  })

  test('in a large project, the closest of many matches are the ones scored', () => {
    const scattered = Array.from({ length: 12_000 }, (_, index) => `cats/art/${index}.ts`)
    const shortlist = new PathShortlist([...scattered, 'cart/index.ts', 'shop/Cárt.ts', '文档/说明.md'])
    expect(shortlist.for('cart').slice(0, 3)).toEqual(['shop/Cárt.ts', 'cart/index.ts', 'cats/art/0.ts'])
    expect(shortlist.for('cart shop')).toEqual(['shop/Cárt.ts'])
    expect(shortlist.for('说明')).toEqual(['文档/说明.md'])
  })

  test('gives twenty at most, and sees a new file after a few seconds', async () => {
    vi.useFakeTimers({ toFake: ['Date'] })
    onTestFinished(() => void vi.useRealTimers())
    const tools = fileTools(many(30))
    const index = new FileIndex(tools.workspace.search)
    expect(await index.complete('txt')).toHaveLength(20)
    writeFileSync(tools.at('new.md'), '')
    expect(await index.complete('new')).toEqual([])
    vi.setSystemTime(Date.now() + 6000)
    expect(await index.complete('new')).toEqual(['new.md'])
  })
})
