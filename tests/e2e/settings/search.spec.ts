import { readFileSync } from 'node:fs'
import path from 'node:path'
import { call, type Step } from '../../support/model-server'
import { expectAccessible } from '../accessibility'
import { expect, test } from '../app'

test('a setting is found, changed in place and takes effect', async ({ app, model, home, project }) => {
  const { page } = app
  const search = page.getByRole('searchbox', { name: 'Search settings' })
  const results = page.getByRole('region', { name: 'Search results' })

  await test.step('/checks opens its section, which saves and stays', async () => {
    await app.send('/checks')
    await page.getByRole('textbox', { name: 'Command 1' }).fill('sh check.sh')
    await app.button('Save').click()
    await expect(app.button('Saved')).toBeDisabled()
    expect(readFileSync(path.join(project, '.costrict/settings.local.json'), 'utf8')).toContain('sh check.sh')
  })

  await test.step('a Chinese word finds the notifications', async () => {
    await search.pressSequentially('no such thing')
    await expect(results).toContainText('No setting matches')
    await search.fill('通知')
    await results.getByRole('switch', { name: 'Finishes' }).click()
    await results.getByRole('switch', { name: 'Play a sound' }).click()
    await expectAccessible(page)
    await page.keyboard.press('Escape')
  })

  await test.step('only the chosen notifications are shown', async () => {
    await app.electron.evaluate(({ Notification }) => {
      const shown: string[] = ((globalThis as any).shown = [])
      // There is no notification service under the virtual display.
      Notification.isSupported = () => true
      Notification.prototype.show = function () {
        shown.push(`${this.title}, silent: ${this.silent}`)
      }
    })
    const replies: ((step: Step) => void)[] = []
    for (const task of ['Finish', 'Ask']) {
      model.script(() => new Promise((resolve) => replies.push(resolve)))
      const count = replies.length
      await app.send(task)
      await expect.poll(() => replies.length).toBe(count + 1)
      await app.button('New session').click()
      await expect(app.sessions).toContainText('Untitled')
    }
    replies[0]!({ text: 'Done.' })
    await expect(app.sessions).toContainText('Unread')
    replies[1]!({ calls: [call('Bash', { command: 'touch one' })] })
    await expect
      .poll(() => app.electron.evaluate(() => (globalThis as any).shown))
      .toEqual(['Ask, silent: true'])
  })

  await test.step('a key finds the default mode, which names the file that it writes', async () => {
    await app.button('Settings').click()
    await page.keyboard.type('permissions.defaultMode')
    await expect(results.getByRole('heading')).toHaveText(['Default mode'])
    await expect(results).toContainText('~/.costrict/settings.json')
    await results.getByRole('radio', { name: 'Auto' }).click()
    await expect(results.getByRole('radio', { name: 'Auto' })).toBeChecked()
    expect(readFileSync(path.join(home, '.costrict/settings.json'), 'utf8')).toContain('"auto"')
    await page.keyboard.press('Escape')
    await app.button('New session').click()
    await expect(app.button('Mode: Auto (preview)')).toBeVisible()
  })
})
