import { call } from '../../support/model-server'
import { type App, expect, test } from '../app'

/** Electron numbers its blockers from 0. */
const isKeptAwake = (app: App) =>
  app.electron.evaluate(({ powerSaveBlocker }) => [0, 1, 2, 3].some((id) => powerSaveBlocker.isStarted(id)))

test('an outage shows a countdown that outlasts a reload, and the computer stays awake only during work', async ({
  app,
  model,
}) => {
  model.script(
    { calls: [call('Write', { file_path: 'a.txt', content: 'a' })] },
    { status: 429, headers: { 'retry-after': '200' }, body: { error: { message: 'Slow down.' } } },
  )
  await app.send('Write a file')
  await expect(app.permission).toBeVisible()
  expect(await isKeptAwake(app)).toBe(false)
  await app.allow('a.txt')
  const countdown = app.page.getByText(/The server is limiting requests\. Retrying in \d+ s/)
  await expect(countdown).toBeVisible()
  await app.page.reload()
  await expect(countdown).toBeVisible()
  await expect(app.page.getByText('Coppice keeps trying until')).toBeVisible()
  expect(await isKeptAwake(app)).toBe(true)

  await app.button('Stop').click()
  await expect(countdown).toBeHidden()
  await expect.poll(() => isKeptAwake(app)).toBe(false)
})
