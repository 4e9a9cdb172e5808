import { call, startModelServer } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { filesHolding } from '../../support/stored'
import { expect, KEY, test } from '../app'

const NO_MODEL = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, OPENAI_MODEL: undefined }

test('first run offers a local server with one click, and Settings tests it and sets its price', async ({
  launch,
  home,
}) => {
  const local = await startModelServer({ models: ['nomic-embed-text', 'qwen3-coder'] })
  try {
    const env = { ANTHROPIC_BASE_URL: 'https://api.deepseek.com/anthropic', ANTHROPIC_AUTH_TOKEN: KEY }
    writeFiles(home, { '.costrict/settings.json': JSON.stringify({ env }) })
    const app = await launch({ env: { ...NO_MODEL, COPPICE_LOCAL_SERVERS: local.url } })
    const { page } = app
    await app.button('Trust').click()
    await expect(app.button('Import')).toBeVisible()
    await page.getByLabel('Provider').selectOption('Anthropic')
    await expect(page.getByLabel('Endpoint')).toHaveValue('https://api.anthropic.com/v1')
    await expect(page.getByText('no prompt caching')).toBeVisible()
    await app.button(`Use 127.0.0.1:${local.port}`).click()
    await expect(app.button('qwen3-coder')).toBeVisible()

    await page.keyboard.press('ControlOrMeta+,')
    const results = page.getByRole('list', { name: 'Connection test' })
    local.script({ hang: true })
    await app.button('Test connection').click()
    await expect.poll(() => local.requests.length).toBe(1)
    await app.button('Stop the test').click()
    await expect(results).toContainText('Stopped')
    local.script(
      { text: 'ready' },
      { text: '<tool_call>{"name":"report_word"}</tool_call>' },
      { text: 'Green' },
    )
    await app.button('Test connection').click()
    await expect(results.getByRole('listitem')).toContainText(['Works', 'tool parser', 'Works'])

    await page.getByText('Advanced').click()
    await page.getByLabel('Input price').pressSequentially('10.05')
    await page.getByLabel('Output price').fill('30')
    await expect(page.getByLabel('Input price')).toHaveValue('10.05')
    await app.button('Save').click()

    await app.button('qwen3-coder').click()
    await page.getByRole('radio', { name: 'High' }).click()
    await expect(app.button('qwen3-coder · High')).toBeVisible()
    await page.keyboard.press('Escape')
    local.script({ calls: [call('LS', { path: '.' })] }, { text: 'Empty.' })
    await app.send('Look')
    await expect(app.conversation).toContainText('Empty.')
    expect(local.requests.at(-1)).toMatchObject({ reasoning_effort: 'high' })
    await expect(page.locator('.status-bar')).toContainText(/\$0\.\d+/)
    expect(local.violations).toEqual([])
    expect(filesHolding(home, KEY)).toHaveLength(1)
  } finally {
    await local.close()
  }
})
