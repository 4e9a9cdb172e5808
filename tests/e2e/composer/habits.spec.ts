import { PassThrough } from 'node:stream'
import { call, lastResult, messageText } from '../../support/model-server'
import { commitAll } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('the message box runs commands, asks on the side, queues and hints', async ({
  launch,
  project,
  model,
}) => {
  writeFiles(project, { 'types/node.d.ts': 'export {}\n' })
  commitAll(project)
  const app = await launch()
  await app.trust()
  const { page, message, conversation } = app
  const sent = () => model.requests.at(-1)!.messages.map(messageText).join('\n')
  async function queue(text: string) {
    await message.fill(text)
    await app.button('Queue').click()
    await expect(page.getByRole('list', { name: 'Queued' })).toContainText(text)
  }

  await test.step('a mistake gets a hint, and stays in the box', async () => {
    for (const [text, hint] of Object.entries({
      '/export notes.md': 'It opens a dialog',
      '/model nosuch': 'does not list a model nosuch',
      '/effort huge': 'not a level of effort',
      '!ls\n\nThen fix it': 'several paragraphs',
      '/compcat': 'There is no command /compcat',
    })) {
      await app.send(text)
      await expect(page.getByRole('alert')).toContainText(hint)
      await expect(message).toHaveValue(text)
    }
    await app.button('/compact').click()
    await expect(message).toHaveValue('/compact')
  })

  await test.step('the user’s own command streams, and Stop ends it', async () => {
    await app.send('!echo mine | tee mine.txt; sleep 60')
    await expect(conversation.locator('pre')).toHaveText('mine')
    await app.button('Stop').click()
    await expect(conversation).toContainText(/You ran.*stopped/s)
    expect(model.requests).toEqual([])
  })

  await test.step('Enter sends what was typed, though a file matches', async () => {
    model.script({ text: 'Installing', hang: true })
    await message.fill('install @types/node')
    await page.getByRole('option', { name: 'types/node.d.ts' }).waitFor()
    await message.press('Enter')
    await expect(conversation).toContainText('Installing')
    expect(sent()).toMatch(/tee mine\.txt.*install @types\/node$/s)
  })

  await test.step('a side question is answered beside the turn, and Esc closes only that', async () => {
    const side = page.getByRole('region', { name: 'Side question' })
    model.script({ text: 'The **Node** types.' })
    await app.send('/btw which package?')
    await expect(side).toContainText('The Node types.')
    await side.getByRole('button', { name: 'Copy answer' }).click()
    await expect
      .poll(() => app.electron.evaluate(({ clipboard }) => clipboard.readText()))
      .toBe('The **Node** types.')
    await message.press('Escape')
    await expect(side).toBeHidden()
    await expect(conversation).not.toContainText('which package')
  })

  await test.step('Stop gives back the queue before what is typed', async () => {
    await queue('A')
    await queue('B')
    await message.fill('C')
    await app.button('Stop').click()
    await expect(message).toHaveValue('A\n\nB\n\nC')
  })

  await test.step('queued commands wait for the end of the turn', async () => {
    const reply = new PassThrough({ encoding: 'utf8' })
    model.script({ text: reply }, { text: 'Here is a plan.' })
    await app.send('![image](a.png) is no command')
    await queue('/plan next')
    await queue('/fork')
    await expect(page.getByRole('button', { name: /Mode: Ask first/ })).toBeVisible()
    reply.end('Agreed.')
    await expect(app.sessions.getByRole('link')).toHaveCount(2)
    await expect(conversation).toContainText(/Agreed.*next.*Here is a plan/s)
  })

  await test.step('/diff, /status and /config show their parts', async () => {
    await app.send('/diff')
    await expect(page.getByRole('option', { name: /mine\.txt/ })).toBeVisible()
    await app.send('/status')
    await expect(page.getByRole('dialog', { name: 'Status' })).toContainText(/storefront.*test-model/s)
    await page.keyboard.press('Escape')
    await app.send('/config theme')
    await expect(page.getByRole('dialog', { name: 'Settings' })).toContainText('Theme')
  })
})

test('a long paste is an attachment that outlasts a reload, and the agent reads it in parts', async ({
  app,
  model,
}) => {
  const { page, message } = app
  const log = Array.from({ length: 3000 }, (_, at) => `!line ${at + 1} of the log`).join('\n')
  const chip = page.getByRole('button', { name: 'Pasted text 3,000 lines' })
  const dialog = page.getByRole('dialog', { name: 'Pasted text' })
  async function paste() {
    await app.electron.evaluate(({ clipboard }, text) => clipboard.writeText(text), log)
    await message.press('ControlOrMeta+v')
    await chip.waitFor()
  }

  const error = '! Undefined control sequence.\n<recently read> notes.md'
  await app.electron.evaluate(({ clipboard }, text) => clipboard.writeText(text), error)
  await message.press('ControlOrMeta+v')
  await expect(message).toHaveValue(` ${error}`)
  await message.clear()

  await paste()
  await expect(message).toHaveValue('')
  await chip.click()
  await expect(dialog).toContainText('line 2 of the log')
  await app.button('Put back as text').click()
  await expect(message).toHaveValue(` ${log}`)
  await message.clear()
  await paste()
  await app.button('Remove pasted text').click()
  await expect(app.button('Send')).toBeDisabled()

  await paste()
  await message.fill('What failed?')
  await page.reload()
  await expect(message).toHaveValue('What failed?')
  await expect(chip).toBeVisible()
  model.script(
    ({ messages }) => {
      const file_path = /limit: (.*\.txt)/.exec(messages.map(messageText).join('\n'))![1]
      return { calls: [call('Read', { file_path, offset: 1500, limit: 1 })] }
    },
    { text: 'Nothing failed.' },
  )
  await message.press('Enter')
  await expect(app.conversation).toContainText(/Pasted text.*What failed\?.*Nothing failed/s)
  expect(JSON.stringify(model.requests[0])).not.toContain('line 1500 ')
  expect(lastResult(model.requests[1]!)).toContain('line 1500 ')
})
