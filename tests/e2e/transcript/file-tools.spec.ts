import { readFileSync } from 'node:fs'
import path from 'node:path'
import { textIn } from '../../support/extensions'
import { call } from '../../support/model-server'
import { patchOf } from '../../support/patch'
import { pdf } from '../../support/pdf'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('a dropped PDF is read, and a patch shows the diff of each file', async ({
  app,
  model,
  home,
  project,
}) => {
  const { page, permission, conversation } = app
  writeFiles(home, { 'price list.pdf': pdf(['Tax is 8 percent']) })
  writeFiles(project, {
    'cart.ts': 'export const tax = 0.05\n',
    'old.ts': 'export const fee = 1\n',
    'notes.txt': 'Outdated\n',
  })
  const input = patchOf(
    '*** Update File: cart.ts\n-export const tax = 0.05\n+export const tax = 0.08',
    '*** Update File: old.ts\n*** Move to: src/fees.ts\n-export const fee = 1\n+export const fee = 2',
    '*** Delete File: notes.txt',
  )
  model.script(
    { calls: [call('Bash', { command: `apply_patch <<'EOF'\n${input}\nEOF` })] },
    { text: 'Updated.' },
  )

  const devTools = await page.context().newCDPSession(page)
  const data = { items: [], files: [path.join(home, 'price list.pdf')], dragOperationsMask: 1 }
  for (const type of ['dragEnter', 'dragOver', 'drop'] as const)
    await devTools.send('Input.dispatchDragEvent', { type, x: 600, y: 300, data })
  await expect(app.message).toHaveValue(/price list\.pdf/)
  await app.message.press('Enter')

  await expect(permission).toContainText('Change these files?')
  expect(textIn(model.requests[0])).toContain('Tax is 8 percent')
  for (const text of [/tax\s=\s0\.08/, 'old.ts → src/fees.ts', /fee\s=\s2/, 'notes.txt · deleted'])
    await expect(permission).toContainText(text)
  await app.button('Allow once').click()

  await expect(page.getByRole('region', { name: 'Turn summary' })).toContainText('4 files')
  await conversation.getByText('Edited', { exact: true }).click()
  await expect(conversation).toContainText('Outdated')
  expect(readFileSync(path.join(project, 'src/fees.ts'), 'utf8')).toBe('export const fee = 2\n')
})
