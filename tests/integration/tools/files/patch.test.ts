import fs from 'node:fs'
import { structuredPatch } from 'diff'
import fc from 'fast-check'
import iconv from 'iconv-lite'
import { expect, test } from 'vitest'
import { applyPatchTool } from '../../../../src/main/tools/apply-patch'
import { applyHunks, parsePatch } from '../../../../src/main/workspace/text/patch'
import { fileTools } from '../../../support/file-tools'
import { patchOf } from '../../../support/patch'
import { treeOf } from '../../../support/undo'

const posix = test.skipIf(process.platform === 'win32')

function patching(files: Record<string, string | Buffer>) {
  const tools = fileTools(files)
  return { ...tools, patch: (...lines: string[]) => tools.call(applyPatchTool, { input: patchOf(...lines) }) }
}

const twins = 'class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n'

test.each([
  ['without @@', 'a\nb\nc\n', ' a\n-b\n+B', 'a\nB\nc\n'],
  ['below nested anchors', twins, '@@ class B:\n@@ def f\n-    x\n+    y', twins.replace(/x\n$/, 'y\n')],
  [
    'below an anchor that it repeats',
    twins,
    '@@ class B:\n class B:\n+  pass',
    twins.replace('B:\n', 'B:\n  pass\n'),
  ],
  ['twice below one anchor', 'f():\na\nb\nc\n', '@@ f():\n-a\n+A\n@@ f():\n-c\n+C', 'f():\nA\nb\nC\n'],
  ['to two equal places in turn', 'x\nm\nx\n', '@@\n-x\n+1\n@@\n-x\n+2', '1\nm\n2\n'],
  ['that shares a line with the next', 'a\nm\nb\n', '@@\n-a\n+A\n m\n@@\n m\n-b\n+B', 'A\nm\nB\n'],
  ['at the end of the file', 'x\nm\nx\n', '@@\n-x\n+z\n*** End of File', 'x\nm\nz\n'],
  ['that only adds, after its anchor', 'a\nb\n', '@@ a\n+new', 'a\nnew\nb\n'],
  ['that only adds, at the end', 'a', '@@\n+b', 'a\nb'],
  ['to an empty file', '', '@@\n+a', 'a\n'],
  ['with line numbers and a bare empty line', 'a\n\nb\n', '@@ -1,3 +1,3 @@\n a\n\n-b\n+B', 'a\n\nB\n'],
  ['with mixed line endings', 'a\r\nb\nc\r\nd', '@@\n a\n+n\n b\n c\n-d\n+D', 'a\r\nn\r\nb\nc\r\nD'],
  ['with other indentation and quotes', '{\n\t“a” \n}\n', '@@\n {\n   "a"\n+  b\n }', '{\n\t“a” \n\tb\n}\n'],
])('applies a hunk %s', async (_, before, hunk, after) => {
  const tools = patching({ f: before })
  await tools.patch('*** Update File: f', hunk)
  expect(tools.text('f')).toBe(after)
})

test.each([
  ['*** Update File: f\n-x\n+y', 'several places (lines 1, 3)'],
  ['*** Update File: f\n-absent\n+y', 'were not found:\nabsent'],
  ['*** Update File: f\n x\n-old\n+m', 'already applied'],
  ['*** Update File: f\n-end\n+y\n@@\n-m\n+y', 'order of the file'],
  ['*** Update File: f\nm\n+y', 'has to start with a space'],
  ['*** Update File: f\n*** Move to: new', 'new exists'],
  ['*** Update File: missing\n-a', 'does not exist'],
  ['*** Delete File: missing', 'does not exist'],
  ['*** Add File: f\n+all new', 'not read it'],
  ['*** Add File: g\nno plus', 'has to start with +'],
  ['*** Add File: new/under-a-file\n+x', 'nothing was changed'],
])('changes no file if one part is wrong: %j', async (section, message) => {
  const tools = patching({ f: 'x\nm\nx\nend\n', kept: 'a\n', gone: 'b\n' })
  const before = treeOf(tools.root)
  const good = ['*** Update File: kept', '-a', '+A', '*** Delete File: gone', '*** Add File: new', '+n']
  await expect(tools.patch(...good, section)).rejects.toThrow(message)
  expect(treeOf(tools.root)).toEqual(before)
})

test('refuses a patch that is cut off or in another format', () => {
  expect(() => parsePatch('*** Begin Patch\n*** Add File: a\n+half')).toThrow('cut off')
  expect(() => parsePatch('--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b')).toThrow('unified diff')
})

posix('a move keeps the encoding, the mark and the mode', async () => {
  const utf16 = (text: string) => iconv.encode(text, 'utf-16le', { addBOM: true })
  const tools = patching({ old: utf16('你好\r\n') })
  fs.chmodSync(tools.at('old'), 0o750)
  await tools.patch('*** Update File: old', '*** Move to: sub/new', ' 你好', '+世界')
  expect(tools.bytes('sub/new')).toEqual(utf16('你好\r\n世界\r\n'))
  expect(fs.statSync(tools.at('sub/new')).mode & 0o777).toBe(0o750)
  expect(fs.readdirSync(tools.root)).toEqual(['sub'])
})

posix('deletes neither the target of a link nor work that is newer than its read', async () => {
  const tools = patching({ f: 'a' })
  fs.symlinkSync('f', tools.at('link'))
  await expect(tools.patch('*** Delete File: link')).rejects.toThrow('is a link')
  await tools.read('f')
  fs.writeFileSync(tools.at('f'), 'mine')
  await expect(tools.patch('*** Delete File: f')).rejects.toThrow('changed since')
})

test('later sections work on the result of earlier ones', async () => {
  const tools = patching({ f: 'a\r\n' })
  await tools.patch('*** Delete File: f', '*** Add File: f', '+b', '*** Update File: f', ' b', '+c')
  expect(tools.text('f')).toBe('b\r\nc\r\n')
})

test('writes nothing if one file changes during the approval', async () => {
  const tools = patching({ f: 'a\n', g: 'a\n' })
  const input = patchOf('*** Update File: f', '-a', '*** Update File: g', '-a')
  const prepared = await tools.prepare(applyPatchTool, { input })
  fs.writeFileSync(tools.at('g'), 'a\nmine\n')
  await expect(prepared.run()).rejects.toThrow('changed by someone else')
  expect(tools.text('f')).toBe('a\n')
})

test('the patch between any two texts gives the second, or is refused as ambiguous', () => {
  const line = fc.constantFrom('a', 'b', '  c', '', '+d', '@@', '*** End Patch', '中')
  const text = fc
    .array(line, { minLength: 1, maxLength: 30 })
    .map((lines) => `top\n${lines.join('\n')}\nend\n`)
  const property = fc.property(text, text, fc.constantFrom('\n', '\r\n'), (before, after, ending) => {
    fc.pre(before !== after)
    const { hunks } = structuredPatch('f', 'f', before, after, '', '', { context: 3 })
    const [file] = parsePatch(
      patchOf('*** Update File: f', ...hunks.flatMap(({ lines }) => ['@@', ...lines])),
    )
    const outcome = applyHunks(before.replaceAll('\n', ending), file?.kind === 'update' ? file.hunks : [])
    if (outcome.kind !== 'ambiguous')
      expect(outcome).toEqual({ kind: 'patched', text: after.replaceAll('\n', ending) })
  })
  fc.assert(property, { seed: 1, numRuns: 500 })
})
