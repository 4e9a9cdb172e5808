import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import type { FileState } from '#contract/journal'
import { writePastFiles } from '../../../src/main/projects/worktree-fork'
import { blobFile } from '../../../src/main/system/storage/blob-format'
import { BlobStore } from '../../../src/main/system/storage/blobs'
import { scratchFolder } from '../../support/folder'

test('a fork keeps the committed version of a file whose saved copy is damaged, and writes the rest', async () => {
  const [from, store] = [scratchFolder(), scratchFolder()]
  const to = scratchFolder({ 'damaged.txt': 'committed', 'was-folder/a.txt': 'a', 'was-file': 'file' })
  mkdirSync(path.join(to, 'was-submodule'))
  const blobs = new BlobStore(store)
  const [damaged, hash] = [await blobs.put(Buffer.from('lost')), await blobs.put(Buffer.from('past'))]
  writeFileSync(blobFile(store, damaged), 'l0st')
  const past: FileState = { kind: 'file', hash, mode: 0o644 }
  const states: Record<string, FileState> = {
    'damaged.txt': { ...past, hash: damaged },
    'was-folder': past,
    'was-folder/a.txt': null,
    'was-file': { kind: 'folder', mode: 0o755 },
    'was-file/b.txt': past,
    'was-submodule': past,
  }
  const files = new Map(Object.entries(states).map(([name, state]) => [path.join(from, name), state]))

  expect(await writePastFiles({ head: undefined, files, isExact: true }, from, to, blobs)).toBe(false)
  const names = ['damaged.txt', 'was-folder', 'was-file/b.txt', 'was-submodule']
  const texts = names.map((name) => readFileSync(path.join(to, name), 'utf8'))
  expect(texts).toEqual(['committed', 'past', 'past', 'past'])
})
