import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { startCoppice } from '../../support/command-line'
import { call, lastResult, startModelServer } from '../../support/model-server'
import { expect, KEY, processesIn, test } from '../app'

// Found by its argument: an id from inside the sandbox means nothing outside it.
const LINGER = `echo run >> runs; exec node -e 'setTimeout(() => {}, 600000)' "$PWD/lingering"`
const lingering = (project: string) => processesIn(path.join(project, 'lingering')).length

test('a wrong key is named, and the session goes on once it is corrected', async ({ launch, model }) => {
  const wrongKey = 'sk-wrong-0123456789'
  model.script({ text: 'Hello at last.' })
  const app = await launch({ env: { OPENAI_API_KEY: wrongKey } })
  await app.trust()
  await app.send('Hello')
  await expect(app.conversation).toContainText('did not accept the API key')
  expect(await app.page.content()).not.toContain(wrongKey)

  await app.button('Model settings').click()
  await app.page.getByLabel('API key').fill(KEY)
  await app.button('Save').click()
  await expect(app.page.getByText('The key is kept only until you quit')).toBeVisible()
  await app.page.keyboard.press('Escape')
  await app.button('Continue').click()
  await expect(app.conversation).toContainText('Hello at last.')
})

test('a dead endpoint is named, and the session goes on once it is back', async ({ app, model }) => {
  await model.close()
  await app.send('Hello')
  await expect(app.button('Continue')).toBeVisible()
  await expect(app.conversation).toContainText('could not be reached')
  await expect(app.conversation).toContainText(`${model.port}`)

  const revived = await startModelServer({ port: model.port })
  try {
    revived.script({ text: 'Back again.' })
    await app.button('Continue').click()
    await expect(app.conversation).toContainText('Back again.')
  } finally {
    await revived.close()
  }
})

test('after a kill in the middle of a command, nothing is left or run twice, and the session goes on', async ({
  app,
  launch,
  model,
  project,
}) => {
  model.script({ calls: [call('Bash', { command: LINGER })] }, { text: 'Picked up again.' })
  await app.send('Run it')
  await app.allow('lingering')
  await expect.poll(() => lingering(project)).toBeGreaterThan(0)
  app.electron.process().kill('SIGKILL')
  await app.exited

  const reopened = await launch({ args: [] })
  await expect(reopened.conversation).toContainText('This turn was interrupted')
  await expect.poll(() => lingering(project)).toBe(0)
  await reopened.button('Continue').click()
  await expect(reopened.conversation).toContainText('Picked up again.')
  expect(lastResult(model.requests[1]!)).toContain('outcome is unknown')
  expect(readFileSync(path.join(project, 'runs'), 'utf8')).toBe('run\n')
})

test('a crashed page comes back with its pending approval and note, and the turn goes on', async ({
  app,
  model,
  project,
}) => {
  model.script({ calls: [call('Bash', { command: 'touch survived' })] }, { text: 'Done.' })
  await app.send('Run it')
  await expect(app.permission).toBeVisible()
  await app.permission.getByRole('textbox', { name: 'Note to the model' }).fill('还没写完')

  // Playwright cannot drive a page again after a crash, so the rest goes through the main process.
  const inPage = (script: string) =>
    app.electron.evaluate(
      ({ BrowserWindow }, code) => BrowserWindow.getAllWindows()[0]!.webContents.executeJavaScript(code),
      script,
    )
  await app.electron.evaluate(async ({ BrowserWindow }) => {
    const { webContents } = BrowserWindow.getAllWindows()[0]!
    const reloaded = new Promise((resolve) => webContents.once('did-finish-load', () => resolve(null)))
    process.kill(webContents.getOSProcessId(), 'SIGKILL')
    await reloaded
  })
  await expect
    .poll(() => inPage(`document.querySelector('[role=dialog]')?.textContent`))
    .toContain('touch survived')

  // The buttons ignore a request's first moments, so this clicks until one counts.
  const allowAndRead = `[...document.querySelectorAll('[role=dialog] button')]
    .find((button) => button.textContent.includes('Allow once'))?.click(); document.body.textContent`
  await expect.poll(() => inPage(allowAndRead)).toContain('Done.')
  expect(existsSync(path.join(project, 'survived'))).toBe(true)
  expect(model.requests).toHaveLength(2)
  expect(model.requests[1]!.messages.at(-1)!.content).toContain('and said: 还没写完')
})

test('a session that the command line is running is offered as a fork', async ({
  launch,
  model,
  project,
  environment,
}) => {
  model.script({ calls: [call('Bash', { command: LINGER })] }, { text: 'In the copy.' })
  const other = startCoppice(['-p', 'Long job', '--allowedTools', 'Bash'], { cwd: project, env: environment })
  try {
    await expect.poll(() => lingering(project)).toBeGreaterThan(0)
    const app = await launch({ args: [project, '--continue'] })
    await app.trust()
    await expect(app.page.getByText('Another Coppice process is using this session')).toBeVisible()
    await app.button('Fork').last().click()
    await expect(app.sessions).toContainText('Long job (2)')
    await app.send('Go on here')
    await expect(app.conversation).toContainText('In the copy.')
  } finally {
    other.child.kill()
    await other.finished
  }
})
