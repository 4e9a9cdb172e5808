import { expect, test } from 'vitest'
import { parseInstructions } from '../../../src/main/settings/instruction-text'
import { loadInstructions } from '../../../src/main/settings/instructions'
import { scratchFolder } from '../../support/folder'

test.for([
  ['description: API\n"paths": src/**\nother: x', ['src/**']],
  ["'paths':\n  - *.ts\nother: x", ['*.ts']],
  ['{\n"description": "API",\n"paths": ["a", "b"]\n}', ['a', 'b']],
  ['paths: {src,lib}', ['{src,lib}']],
  ['paths:\n  - {src,lib}\n  - 2024\n  - [id]', ['{src,lib}', '2024', '[id]']],
  ['paths:\nother: x', []],
] as const)('the globs of a rule are found in %j', async ([matter, globs]) => {
  expect(await parseInstructions(`---\n${matter}\n---\nBody`, true)).toMatchObject({ text: 'Body', globs })
})

test('a rule whose glob cannot be matched always applies', async () => {
  const root = scratchFolder({
    '.costrict/rules/complex.md': '---\npaths: "+(a|aa).ts"\n---\nComplex',
    '.costrict/rules/invalid.md': '---\npaths: src/**, *.[z-a]\n---\nInvalid',
    '.costrict/rules/valid.md': '---\npaths: "*.ts"\n---\nValid',
  })
  const found = await loadInstructions({
    root,
    origin: root,
    userHome: scratchFolder({}),
    addedFolders: [],
    settings: {
      encoding: undefined,
      excludes: [],
      readsAddedFolders: false,
      policyFolders: [],
      homes: [],
      approved: [],
    },
    isDenied: async () => false,
    credentials: async () => [],
  })
  expect(found.filter(({ file }) => file.startsWith(root))).toMatchObject([
    { text: 'Complex', isWaiting: false },
    { text: 'Invalid', isWaiting: false },
    { text: 'Valid', isWaiting: true },
  ])
})
