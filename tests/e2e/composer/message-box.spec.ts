import { PassThrough } from 'node:stream'
import { USER_COMMAND_NAMES } from '../../../src/preload/contract/user-commands'
import { messageText } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('keys that belong to an input method do nothing else', async ({ app, model }) => {
  const { page } = app
  async function pressWhileComposing(key: string) {
    for (const sign of [{ isComposing: true }, { keyCode: 229 }]) {
      await page.locator(':focus').dispatchEvent('keydown', { key, ...sign })
    }
  }

  model.script({ text: 'Thinking it over', hang: true })
  await app.message.fill('你好')
  await pressWhileComposing('Enter')
  await expect(app.message).toHaveValue('你好')
  await app.message.press('Enter')
  await expect(app.conversation).toContainText('Thinking it over')
  await pressWhileComposing('Escape')

  await app.message.fill('/')
  await pressWhileComposing('Enter')
  await pressWhileComposing('Escape')
  await expect(page.getByRole('option')).toHaveCount([...USER_COMMAND_NAMES, 'coppice-help'].length)

  await page.keyboard.press('ControlOrMeta+k')
  const palette = page.getByRole('dialog', { name: 'Search or run a command' })
  await expect(palette.getByRole('combobox')).toBeFocused()
  await pressWhileComposing('Enter')
  await pressWhileComposing('Escape')
  await expect(palette).toBeVisible()

  // Each real Escape closes one thing, and only the last stops the turn.
  await page.keyboard.press('Escape')
  await expect(app.message).toBeFocused()
  await page.keyboard.press('Escape')
  await expect(page.getByRole('option')).toHaveCount(0)
  await expect(app.button('Stop')).toBeVisible()
  await page.keyboard.press('Escape')
  await expect(app.button('Continue')).toBeVisible()
})

test('messages are queued, edited, steered, stopped and recalled from the box', async ({ app, model }) => {
  const queued = app.page.getByRole('list', { name: 'Queued' }).getByRole('listitem')
  const steered = new PassThrough({ encoding: 'utf8' })
  model.script({ text: 'First try', hang: true }, { text: steered }, { text: 'On the docs', hang: true })
  await app.send('Begin')
  await expect(app.conversation).toContainText('First try')

  for (const text of ['Then the docs', 'Never mind', 'use tabs']) {
    await app.message.fill(text)
    await app.message.press('Alt+Enter')
  }
  await expect(queued).toHaveCount(3)
  await queued.nth(1).getByRole('button', { name: 'Remove' }).click()
  await app.message.fill('Wait:')
  await queued.filter({ hasText: 'use tabs' }).getByRole('button', { name: 'Edit' }).click()
  await expect(app.message).toHaveValue('Wait:\n\nuse tabs')

  await app.button('Send').click()
  steered.end('Tabs it is')
  await expect(app.conversation).toContainText(/First try.*use tabs.*Tabs it is.*Then the docs.*On the docs/s)
  await expect(queued).toHaveCount(0)
  expect(JSON.stringify(model.requests)).not.toContain('Never mind')

  // What was queued behind a turn that is stopped goes back into the box.
  await app.message.fill('Then deploy')
  await app.message.press('Alt+Enter')
  await expect(queued).toHaveCount(1)
  await app.page.keyboard.press('ControlOrMeta+w')
  await app.page
    .getByRole('dialog', { name: 'Close project' })
    .getByRole('button', { name: 'Cancel' })
    .click()
  await app.button('Stop').click()
  await expect(app.message).toHaveValue('Then deploy')
  await app.message.clear()
  model.script({ text: 'Docs finished' })
  await app.button('Continue').click()
  await expect(app.conversation).toContainText('Docs finished')

  await app.message.press('ArrowUp')
  await expect(app.message).toHaveValue('Then the docs')
  await app.message.press('Shift+Enter')
  await app.message.press('ArrowUp')
  await expect(app.message).toHaveValue('Then the docs\n')
})

test('@ completes files and / runs commands', async ({ launch, project, model }) => {
  writeFiles(project, { 'src/cart.ts': 'export {}\n', 'my notes.md': 'Remember the milk\n' })
  const app = await launch()
  await app.trust()
  const { keyboard } = app.page
  const option = (name: string) => app.page.getByRole('option', { name, selected: true })
  const suggested = (name: string) =>
    app.page.getByRole('listbox').and(app.page.locator('[aria-busy=false]')).getByRole('option', { name })

  await expect(app.message).toBeFocused()
  await keyboard.type('/mod')
  await keyboard.press('Enter')
  await expect(app.page.getByRole('option', { name: 'other-model' })).toBeVisible()
  await keyboard.type('other')
  await expect(option('other-model')).toBeVisible()
  await keyboard.press('Enter')
  await expect(app.button('other-model')).toBeVisible()

  await expect(app.message).toBeFocused()
  await keyboard.type('/srv is slow, see @cart')
  await suggested('src/cart.ts').waitFor()
  await keyboard.press('ArrowDown')
  await keyboard.press('Enter')
  await keyboard.type('and @notes')
  await suggested('my notes.md').waitFor()
  await keyboard.press('Tab')
  await expect(app.message).toHaveValue('/srv is slow, see @src/cart.ts and @"my notes.md" ')
  model.script({ text: 'Seen both' })
  await keyboard.press('Enter')
  await expect(app.conversation).toContainText('Seen both')
  expect(model.requests[0]?.model).toBe('other-model')
  expect(model.requests[0]?.messages.map(messageText).join()).toContain('Remember the milk')

  await app.send('/rename Slow server')
  await expect(app.page.getByRole('heading', { name: 'Slow server' })).toBeVisible()
  await app.send('/new')
  await expect(app.page.getByRole('heading', { name: 'Untitled' })).toBeVisible()
  await app.send('/clear')
  await app.send('/resume')
  await option('Slow server').click()
  await expect(app.conversation).toContainText('Seen both')
  await expect(app.sessions.getByRole('link')).toHaveCount(2)
})

test('the palette runs slash commands and keeps the draft, and a sentence is not a command', async ({
  app,
  model,
}) => {
  const { page } = app
  await app.message.fill('/export returns a 500')
  await page.keyboard.press('ControlOrMeta+k')
  await page.getByRole('combobox').fill('/effort')
  await page.getByRole('option', { name: /reasoning effort/ }).click()
  await page.getByRole('radio', { name: 'High', exact: true }).click()
  await page.keyboard.press('Escape')
  await expect(page.getByRole('button', { name: /High/ })).toBeVisible()

  model.script({ text: 'Looking at the route.' })
  await app.message.press('Enter')
  await expect(app.conversation).toContainText(/export returns a 500.*Looking at the route/s)
})
