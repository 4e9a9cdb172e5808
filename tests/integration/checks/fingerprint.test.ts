import { rmSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { fingerprintFiles } from '../../../src/main/checks/fingerprint'
import { scratchFolder } from '../../support/folder'
import { commitAll } from '../../support/repository'
import { writeFiles } from '../../support/scratch'

test('a fingerprint follows the content of the files that are not ignored, with or without git', async () => {
  const root = scratchFolder({ '.gitignore': 'dist/\n', '源 码/a.txt': 'one' })
  const first = await fingerprintFiles(root)
  expect(first).toMatch(/^\w+$/)

  writeFiles(root, {
    'dist/out.js': '',
    'node_modules/a/index.js': '',
    '.costrict/settings.local.json': '{}',
  })
  expect(await fingerprintFiles(root)).toBe(first)
  commitAll(root)
  expect(await fingerprintFiles(root)).toBe(first)

  writeFiles(root, { '源 码/a.txt': 'two' })
  expect(await fingerprintFiles(root)).not.toBe(first)
  writeFiles(root, { '源 码/a.txt': 'one', 'b.txt': '' })
  expect(await fingerprintFiles(root)).not.toBe(first)
  rmSync(path.join(root, 'b.txt'))
  expect(await fingerprintFiles(root)).toBe(first)
})

test('a subfolder follows the rules of its repository, unless those ignore all of it', async () => {
  const top = scratchFolder({ '.gitignore': '*.tmp\nown/**\n', 'app/a.txt': 'one', 'own/a.txt': 'one' })
  commitAll(top)
  writeFiles(top, { 'app/b.tmp': '' })
  expect(await fingerprintFiles(path.join(top, 'app'))).toBe(await fingerprintFiles(path.join(top, 'own')))
  expect(await fingerprintFiles(path.join(top, 'gone'))).toBeUndefined()
})
