import { describe, expect, test } from 'vitest'
import { editTool } from '../../../../src/main/tools/edit'
import { fileTools } from '../../../support/file-tools'

test('proposes the diff without touching the file, and can edit again without a new read', async () => {
  const tools = fileTools({ 'src/a.ts': 'a\nb\n' })
  await tools.read('src/a.ts', { limit: 1 })
  const input = { file_path: 'src/a.ts', old_string: 'b', new_string: 'c\nd' }
  expect(await tools.prepare(editTool, input)).toMatchObject({
    effects: [{ kind: 'write', path: tools.at('src/a.ts') }],
    proposal: { added: 2, removed: 1, diff: { path: 'src/a.ts', before: 'a\nb\n', after: 'a\nc\nd\n' } },
  })
  expect(tools.text('src/a.ts')).toBe('a\nb\n')

  const { details } = await tools.call(editTool, input)
  expect(details).toEqual({ kind: 'edit', path: 'src/a.ts', created: false, added: 2, removed: 1, line: 2 })
  await tools.call(editTool, { ...input, old_string: 'a', new_string: 'z' })
  expect(tools.text('src/a.ts')).toBe('z\nc\nd\n')
})

test('names the lines of an ambiguous match, overlapping ones too', async () => {
  const tools = fileTools({ f: 'x\ny\nx\nx\nx\n' })
  await expect(tools.edit('f', 'x', 'z')).rejects.toThrow('4 times in f (lines 1, 3, 4, 5)')
  await expect(tools.edit('f', 'x\nx', 'z')).rejects.toThrow('2 times')
  expect((await tools.edit('f', 'x', 'xx', true)).text).toContain('4 places')
  expect(tools.text('f')).toBe('xx\ny\nxx\nxx\nxx\n')
})

test('an empty old_string creates a file but never overwrites one', async () => {
  const tools = fileTools()
  await tools.call(editTool, { file_path: 'new', old_string: '', new_string: 'a' })
  await expect(tools.edit('new', '', 'b')).rejects.toThrow('old_string is empty')
  await expect(tools.edit('new', 'a', 'a')).rejects.toThrow('the same')
  expect(tools.text('new')).toBe('a')
})

test.each([false, true])('dollar patterns stay literal (replace_all: %s)', async (all) => {
  const tools = fileTools({ f: 'before (.*) after' })
  await tools.edit('f', '(.*)', "$& $' $` $$ $1 \\1", all)
  expect(tools.text('f')).toBe("before $& $' $` $$ $1 \\1 after")
})

describe('whitespace', () => {
  test.each([
    [
      'spaces for tabs',
      'func f() {\n\tif a {\n\t\tb()\n\t}\n}\n',
      '    if a {\n        b()\n    }',
      '    if a {\n        if c {\n            b()\n        }\n    }',
      'func f() {\n\tif a {\n\t\tif c {\n\t\t\tb()\n\t\t}\n\t}\n}\n',
    ],
    [
      'two spaces for a tab',
      '{\n\ta()\n}\n',
      '  a()',
      '  if (x) {\n    a()\n  }',
      '{\n\tif (x) {\n\t\ta()\n\t}\n}\n',
    ],
    ['tabs for spaces', '{\n  a()\n}\n', '\ta()', '\tif (x)\n\t\ta()', '{\n  if (x)\n    a()\n}\n'],
    [
      'a block moved to the margin',
      'class A:\r\n    def f():\r\n        return 1\r\n',
      'def f():\n    return 1\n',
      'def f():\n    if x:\n        return 2\n',
      'class A:\r\n    def f():\r\n        if x:\r\n            return 2\r\n',
    ],
    ['a first line without its indent', '\ta()\n\tb()\n', 'a()\n    b()', 'c()\n    d()', '\tc()\n\td()\n'],
    ['trailing spaces', 'one  \ntwo  \nthree', 'one\ntwo\nthree\n', 'one\n2\nthree\n', 'one  \n2\nthree'],
    ['a deleted line', 'a\n\tb\nc\n', '    b\n', '', 'a\nc\n'],
    ['new text that has the tabs', '{\n\ta()\n}', '  a()', '\tb()\n\t\tc()', '{\n\tb()\n\t\tc()\n}'],
    [
      'a block comment',
      '{\n\ta()\n}',
      '  a()',
      '  /**\n   * Hi\n   */\n  a()',
      '{\n\t/**\n\t * Hi\n\t */\n\ta()\n}',
    ],
  ])('fits %s to the file', async (_, before, oldString, newString, after) => {
    const tools = fileTools({ f: before })
    await tools.edit('f', oldString, newString)
    expect(tools.text('f')).toBe(after)
  })

  test('an exact match wins over a loose one', async () => {
    const tools = fileTools({ f: '\tgo()\n  go()\n' })
    await tools.edit('f', '  go()', '  stop()')
    expect(tools.text('f')).toBe('\tgo()\n  stop()\n')
  })

  test('a loose match must be unique, even with replace_all', async () => {
    const tools = fileTools({ f: '\tgo()\n\t\tgo()\n' })
    await expect(tools.edit('f', '  go()', '  stop()', true)).rejects.toThrow('lines 1, 2')
  })

  test('a block that nests differently is no match', async () => {
    const tools = fileTools({ f: 'if a:\n\tb()\nc()\n' })
    await expect(tools.edit('f', 'if a:\n    b()\n    c()', 'pass')).rejects.toThrow('not found')
  })

  test('a miss shows the nearest lines with visible whitespace', async () => {
    const tools = fileTools({ f: `${'other\n'.repeat(40)}\tconst total = sum(items) \n\treturn total\n` })
    const shown = '41\t→const total = sum(items)·'
    await expect(tools.edit('f', 'const total = add(items)\nreturn total', '')).rejects.toThrow(shown)
    await expect(tools.edit('f', 'const total = add(items)', '')).rejects.toThrow(shown)
    await expect(tools.edit('f', '42\t\treturn total', '')).rejects.toThrow('line numbers')
  })
})

test('nothing is tidied, inside or outside the edit', async () => {
  const tools = fileTools({ 'a.md': '“Quoted”  \nold\n\n\nit’s the end' })
  await tools.edit('a.md', 'old', '‘new’  \n\t"line" ')
  expect(tools.text('a.md')).toBe('“Quoted”  \n‘new’  \n\t"line" \n\n\nit’s the end')
  await tools.overwrite('a.md', 'no newline  ')
  expect(tools.text('a.md')).toBe('no newline  ')
})
