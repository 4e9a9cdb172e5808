import { call } from '../../support/model-server'
import { expect, test } from '../app'

test('sessions keep their drafts, and are forked, renamed and deleted', async ({ app, model }) => {
  const { page } = app
  const rows = app.sessions.getByRole('link')
  model.script({ text: 'By cookie' })
  await app.send('How does auth work?')
  await expect(app.conversation).toContainText('By cookie')
  await app.message.fill('And tokens?')
  await app.button('Fork').click()
  await expect(rows).toHaveCount(2)
  await expect(app.message).toHaveValue('')

  await app.button('Session actions').first().press('Enter')
  await page.getByRole('menuitem', { name: 'Rename' }).press('Enter')
  await expect(page.getByRole('textbox', { name: 'Title' })).toBeFocused()
  await page.keyboard.type('Second look')
  await page.keyboard.press('Enter')
  await expect(rows.first()).toContainText(/^Second look/)

  await rows.first().press('Delete')
  await app.button('Cancel').click()
  await rows.first().click({ button: 'right' })
  await page.getByRole('menuitem', { name: 'Delete' }).click()
  await app.button('Delete').click()
  await expect(rows).toHaveText([/How does auth work/])
  await expect(app.message).toHaveValue('And tokens?')
})

test('the window works at 900 px, in both themes and both languages', async ({ app, model }) => {
  const { page } = app
  const panel = page.getByRole('tablist', { name: 'Panel' })
  const diff = page.getByRole('tabpanel').locator('.monaco-editor.modified-in-monaco-diff-editor')
  model.script(
    { calls: [call('Write', { file_path: 'a.ts', content: 'export const answer = 42\n' })] },
    { text: 'Written' },
  )
  await app.send('Write it')
  await app.allow('a.ts')
  await expect(panel).toContainText('Changes 1')

  await app.electron.evaluate(({ BrowserWindow }) =>
    BrowserWindow.getAllWindows()[0]?.setContentSize(900, 640),
  )
  await expect(panel).toBeHidden()
  await app.button('Show panel').click()
  await expect(diff).toContainText('42')
  await expect(app.button('New session')).toBeInViewport({ ratio: 1 })
  await expect(app.button('Send')).toBeInViewport({ ratio: 1 })

  await page.keyboard.press('ControlOrMeta+,')
  await page.getByRole('tab', { name: 'Appearance' }).click()
  for (const [theme, surface, code] of [
    ['Dark', 'rgb(24, 25, 27)', 'rgb(18, 19, 21)'],
    ['Light', 'rgb(253, 253, 252)', 'rgb(247, 247, 245)'],
  ] as const) {
    await page.getByRole('radio', { name: theme }).click()
    await expect(page.locator('body')).toHaveCSS('background-color', surface)
    await expect(page.locator('.modified-in-monaco-diff-editor')).toHaveCSS('background-color', code)
  }

  await page.getByRole('radio', { name: '简体中文' }).click()
  await expect(page.locator('html')).toHaveAttribute('lang', 'zh-CN')
  await page.keyboard.press('Escape')
  await expect(page.getByRole('textbox', { name: '消息' })).toBeVisible()
  await expect(page.getByRole('log', { name: '对话' })).toContainText('已创建 a.ts +1')
})
