import { call } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('the Context panel shows what fills the window, and the user changes it', async ({
  launch,
  model,
  project,
}) => {
  writeFiles(project, {
    'AGENTS.md': 'Use tabs. '.repeat(200),
    'src/cart.ts': 'export const total = items.reduce(add, 0)\n'.repeat(400),
    'docs/结算说明.md': '结算时先计算折扣，再计算税费。\n'.repeat(60),
  })
  const app = await launch({ env: { COPPICE_CONTEXT_WINDOW: '16000' } })
  await app.trust()
  const { page, conversation } = app
  const panel = page.getByRole('tabpanel', { name: 'Context' })
  const lastSent = () => JSON.stringify(model.requests.at(-1))

  const files = ['src/cart.ts', 'docs/结算说明.md']
  model.script(
    { calls: files.map((file_path) => call('Read', { file_path })) },
    { text: 'Discounts come first.' },
  )
  await app.send('How is the total worked out?')
  await expect(conversation).toContainText('Discounts come first.')
  await expect(page.getByRole('button', { name: /^\d+% of context$/ })).toBeVisible()

  await app.send('/context')
  await expect(panel.getByRole('list', { name: 'What fills the context' })).toContainText('Instructions')
  await conversation.getByText('Discounts come first.').hover()
  await app.button('Pin').last().click()
  await expect(panel.getByRole('list', { name: 'Pinned messages' })).toContainText('Discounts come first.')
  await app.button('Drop').first().click()
  await expect(panel).not.toContainText('cart.ts')

  model.script({ hang: true })
  await app.send('/compact')
  await expect(page.locator('.activity')).toContainText('Compacting…')
  await expect.poll(() => model.requests.length).toBe(3)
  await page.getByRole('button', { name: 'Stop' }).click()
  await expect(app.button('Compact')).toBeEnabled()

  model.script({ text: '## Done\n\nRead the cart and its notes.\n\n## Next\n\nCheck the tax.' })
  await app.send('/compact the tax')
  await conversation.getByText('Summarised the conversation').click()
  await expect(conversation).toContainText('Check the tax.')
  expect(lastSent()).not.toContain('items.reduce')

  await expect(panel).toContainText('Instructions')
  await app.button('Edit').click()
  await panel.getByRole('textbox', { name: 'Summary' }).fill('The tax is 13%.')
  await app.button('Save').click()
  await expect(conversation).toContainText('The tax is 13%.')
  model.script({ text: 'Noted.' })
  await app.send('Go on')
  await expect(conversation).toContainText('Noted.')
  expect(lastSent()).toMatch(/How is the total.*The tax is 13%.*Discounts come first/)
  await expect(conversation).toContainText('How is the total worked out?')
})
