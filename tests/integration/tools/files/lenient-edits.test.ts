import { writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { editTool, multiEditTool } from '../../../../src/main/tools/edit'
import { writeTool } from '../../../../src/main/tools/write'
import { fileTools } from '../../../support/file-tools'

test('one exact match needs no fresh read, and does not count as one', async () => {
  const tools = fileTools({ f: 'one\n\ttwo\nx x\n' })
  const edit = (old_string: string, new_string: string, replace_all = false) =>
    tools.call(editTool, { file_path: 'f', old_string, new_string, replace_all })
  const overwrite = () => tools.call(writeTool, { file_path: 'f', content: '' })
  await edit('one', '1')
  await expect(overwrite()).rejects.toThrow('not read it')
  await expect(edit('  two', '  2')).rejects.toThrow('not read it')
  await expect(edit('x', 'y', true)).rejects.toThrow('would change 2 places')

  await tools.read('f')
  writeFileSync(tools.at('f'), '1\n\ttwo\nmine\n')
  expect((await edit('two', '2')).text).toContain('Other parts of the file have changed')
  await expect(overwrite()).rejects.toThrow('changed since')
  expect(tools.text('f')).toBe('1\n\t2\nmine\n')
})

test.each([
  ['replaced', 'return a - b', 'return a + b'],
  ['added after its anchor', 'import os', 'import os\nimport json'],
  ['added before its anchor', 'import json', 'import os\nimport json'],
  ['reindented', '    return a + b', '  return a + b'],
])('text that is already %s is reported, not written again', async (_, oldString, newString) => {
  const tools = fileTools({ f: 'import os\nimport json\n  return a + b\n' })
  await expect(tools.edit('f', oldString, newString)).rejects.toThrow('already applied')
})

test('a misquoted deletion is not taken for one that is done', async () => {
  const tools = fileTools({ f: 'first()\nsecond()\n' })
  await expect(tools.edit('f', 'first()\nsecnd()', 'first()')).rejects.toThrow('nearest lines')
})

test.each([
  ['a bracket that repeats the next line', 'a\n}\n', 'a\n', 'a\n}\n', 'a\n}\n}\n'],
  [
    'a line that starts like the next',
    'a\nimport json5\n',
    'a\n',
    'a\nimport json\n',
    'a\nimport json\nimport json5\n',
  ],
  ['an empty line that the quote lacks', 'a\n\nb\n\nc\n', 'a\nb\nc', 'a\nB\nc', 'a\n\nB\n\nc\n'],
  ['an empty line that the file lacks', 'a\r\nb\r\n', 'a\n\nb\n', 'a\n\nb\n\nc\n', 'a\r\nb\r\n\r\nc\r\n'],
  ['curly quotes in the file', 'say("他说“好”", 1)', '"他说"好""', '"她说"行""', 'say("她说“行”", 1)'],
  ['curly quotes around new ones', '“a” b “c”', '"a" b "c"', `"a" 'x' "c"`, `“a” 'x' “c”`],
  ['curly quotes in the quote', "x = 'a'", 'x = ‘a’', 'x = [‘a’, ‘b’]', "x = ['a', 'b']"],
  ['curly quotes and other indentation', '\tit’s a\n', "  it's a", "  it's b", '\tit’s b\n'],
])('edits despite %s', async (_, before, oldString, newString, after) => {
  const tools = fileTools({ f: before })
  await tools.edit('f', oldString, newString)
  expect(tools.text('f')).toBe(after)
})

test('MultiEdit makes all of its edits in turn, or none', async () => {
  const tools = fileTools({ f: 'a b' })
  const edit = (...pairs: [string, string][]) =>
    tools.call(multiEditTool, {
      file_path: 'f',
      edits: pairs.map(([old_string, new_string]) => ({ old_string, new_string })),
    })
  await expect(edit(['a', 'c'], ['a', 'd'])).rejects.toThrow('Edit 2 of 2 failed')
  await edit(['a', 'c'], ['c b', 'done'])
  expect(tools.text('f')).toBe('done')
})
