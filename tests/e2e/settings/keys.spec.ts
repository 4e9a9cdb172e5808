import { startKeyring } from '../../support/keyring'
import { startCoppice } from '../../support/command-line'
import { call, lastResult, type ModelServer } from '../../support/model-server'
import { cleanEnvironment } from '../../support/scratch'
import { filesHolding } from '../../support/stored'
import { type App, expect, KEY, test } from '../app'

const NO_MODEL = { OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, OPENAI_MODEL: undefined }

test.skip(process.platform !== 'linux', "Elsewhere these would use the developer's own keychain.")

async function connect(app: App, model: ModelServer) {
  await app.button('Trust').click()
  const form = app.page.getByRole('region', { name: 'Connect a model' })
  await app.button('Another address').click()
  await form.getByLabel('Endpoint').fill(model.url)
  await form.getByLabel('API key').fill(KEY)
  await form.getByLabel('Model', { exact: true }).fill('test-model')
  await app.button('Save').click()
  await expect(form).toBeHidden()
}

test('the key goes to a real keyring, where a restart and the command line find it, and nowhere else', async ({
  launch,
  model,
  home,
  project,
}) => {
  const keyring = await startKeyring(home)
  try {
    await expect.poll(keyring.isReady).toBe(true)
    const env = { ...NO_MODEL, ...keyring.variables }
    const first = await launch({ env })
    await connect(first, model)
    await first.quit()

    model.script(
      { calls: [call('Bash', { command: 'env' })] },
      { text: 'From the window.' },
      { text: 'From -p.' },
    )
    const app = await launch({ env })
    await app.send('Hello')
    await app.allow('env')
    await expect(app.conversation).toContainText('From the window.')
    expect(lastResult(model.requests[1]!)).not.toMatch(/sk-e2e|key hidden|ELECTRON_/)
    expect(JSON.stringify(await app.page.evaluate(`window.coppice.invoke('app.state', {})`))).not.toContain(
      KEY,
    )
    await app.quit()

    const printing = startCoppice(['-p', 'Hello'], {
      cwd: project,
      env: { ...cleanEnvironment(home), ...keyring.variables },
    })
    expect((await printing.finished).stdout).toBe('From -p.\n')
    expect(filesHolding(home, KEY)).toEqual([])
  } finally {
    await keyring.stop()
  }
})

test('with no keyring it says so, keeps the key in memory, and asks again after a restart', async ({
  launch,
  model,
  home,
}) => {
  model.script({ text: 'It works.' })
  const app = await launch({ env: NO_MODEL })
  await connect(app, model)
  await expect(app.page.getByText('No keychain is available')).toBeVisible()
  await app.button('Done').click()
  await app.send('Hello')
  await expect(app.conversation).toContainText('It works.')
  await app.quit()
  expect(filesHolding(home, KEY)).toEqual([])

  const reopened = await launch({ env: NO_MODEL })
  await expect(reopened.page.getByRole('dialog', { name: 'Enter your key again' })).toBeVisible()
})
