import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { call, messageText } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('a memory write can be undone, and /memory edits notes and approves an import', async ({
  launch,
  model,
  project,
  home,
}) => {
  const folder = path.join(home, '.costrict/projects', project.replace(/[^A-Za-z0-9]/g, '-'), 'memory')
  const index = path.join(folder, 'MEMORY.md')
  writeFiles(project, { 'AGENTS.md': 'Use tabs. @../style.md', '../style.md': 'House style.' })
  const save = { calls: [call('Write', { file_path: index, content: '- Use pnpm\n' })] }
  model.script(save, { text: 'Noted.' }, { text: 'Nothing to add.' })
  const app = await launch()
  await app.trust()
  await app.send('Remember that we use pnpm')
  await expect(app.conversation).toContainText('Noted.')
  const row = app.page.getByRole('group', { name: 'Memory write' })
  await expect(app.page.getByRole('tab', { name: 'Changes', exact: true })).toBeVisible()
  await row.getByRole('button', { name: 'Undo' }).click()
  await expect(row).toContainText('Undone')
  expect(existsSync(index)).toBe(false)
  await app.button('Redo').click()
  await expect(row).not.toContainText('Undone')

  await app.button('See why').click()
  await app.button('Allow').click()
  await expect(app.button('Allow')).toBeHidden()
  await app.page.keyboard.press('Escape')
  await app.send('/memory')
  await app.button('Edit').click()
  const editor = app.page.getByRole('textbox', { name: 'MEMORY.md' })
  await expect(editor).toHaveValue('- Use pnpm\n')
  await editor.fill('- Use yarn\n')
  writeFiles(folder, { 'MEMORY.md': '- Written meanwhile\n' })
  await app.button('Save').click()
  await expect(app.page.getByRole('alert')).toContainText('Written meanwhile')
  await app.button('Replace with mine').click()
  await app.page.getByRole('switch', { name: 'Auto memory' }).click()
  await expect(app.page.getByRole('switch', { name: 'Auto memory' })).not.toBeChecked()
  expect(readFileSync(index, 'utf8')).toBe('- Use yarn\n')
  await app.page.keyboard.press('Escape')

  await app.send('/init briefly')
  await expect(app.conversation).toContainText(/\/init briefly[\s\S]*Nothing to add/)
  await expect(app.conversation).not.toContainText('Study the project')
  expect(messageText(model.requests.at(-1)!.messages.at(-1)!)).toMatch(/House style[\s\S]*Study the project/)
})
