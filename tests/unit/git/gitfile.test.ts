import path from 'node:path'
import { expect, test } from 'vitest'
import { namedDirectory } from '../../../src/main/git/head'
import { scratchFolder } from '../../support/folder'

test.for([
  ['gitdir: ../仓库/.git\r\n', '../仓库/.git'],
  ['gitdir: ../one\ngitdir: ../other\n', null],
  ['notes\n', null],
] as const)('a .git file that holds %j names %j', async ([text, named]) => {
  const top = scratchFolder({ '.git': text })
  expect(await namedDirectory(top)).toBe(named && path.resolve(top, named))
})
