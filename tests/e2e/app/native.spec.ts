import { mkdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { startCoppice } from '../../support/command-line'
import { call } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, processesIn, test } from '../app'
import { samplePath } from '../../support/samples'

test.skip(process.platform !== 'linux', 'The menus and the shell are those of Linux.')

test('the menus work, the window keeps its place, and quitting over running work asks', async ({
  launch,
  model,
  home,
  environment,
  project,
}) => {
  const file = path.join(home, '.costrict/coppice/window.json')
  const stored = JSON.parse(readFileSync(samplePath('window-v1.json'), 'utf8'))
  const placement = { x: 30, y: 40, width: 1300, height: 800, maximized: false }
  const preferences = { theme: 'light', language: 'en' }
  writeFiles(home, {
    [path.relative(home, file)]: JSON.stringify({ ...stored, tabs: [], preferences, placement }),
  })
  const app = await launch()
  const { electron, page } = app
  await app.trust()
  const window = await electron.browserWindow(page)
  const choose = (label: string) =>
    electron.evaluate(({ Menu }, wanted) => {
      const items = Menu.getApplicationMenu()!.items.flatMap((menu) => menu.submenu!.items)
      items.find((item) => item.label === wanted)!.click()
    }, label)

  await test.step('the window opens where it was', async () => {
    expect(placement).toMatchObject(await window.evaluate((shown) => shown.getBounds()))
  })

  await test.step('a second launch hands over a Chinese name with a space, but not endless options', async () => {
    const other = path.join(home, '另一个 项目')
    mkdirSync(other)
    const coppice = (...args: string[]) => startCoppice(args, { cwd: other, env: environment }).finished
    expect((await coppice('--settings', `{${' '.repeat(40_000)}}`)).stderr).toContain('over 10 KB')
    expect((await coppice('.')).code).toBe(0)
    await expect(page.getByRole('dialog', { name: 'Trust this folder' })).toContainText(other)
    await choose('Previous Tab')
    await expect(app.sessions).toBeVisible()
  })

  await test.step('the menus', async () => {
    const titles = await electron.evaluate(({ Menu }) =>
      Menu.getApplicationMenu()!.items.map(({ label }) => label),
    )
    expect(titles).toEqual(['&File', '&Edit', '&View', '&Window', '&Help'])
    expect(await window.evaluate((shown) => shown.isMenuBarVisible())).toBe(true)
    await choose('Show or Hide Sidebar')
    await expect(app.sessions).toBeHidden()
    await choose('Terminal')
    await expect(page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused()
  })

  // Playwright cannot reach the system's dialog, so this stands in for the user. It cancels, or does not answer.
  const user = await electron.evaluateHandle(({ dialog }) => {
    const state = { asked: [] as string[], answers: true }
    dialog.showMessageBox = (async (_window: unknown, { detail, cancelId }: Electron.MessageBoxOptions) => {
      state.asked.push(detail!.split('\n\n')[0]!)
      return state.answers ? { response: cancelId } : new Promise(() => {})
    }) as typeof dialog.showMessageBox
    return state
  })
  const asked = () => user.evaluate((state) => state.asked)
  const JOB = '1 background job is running.'

  await test.step('a job is asked about, and an idle shell is not', async () => {
    await page.keyboard.insertText('echo ready$((1+1))')
    await page.keyboard.press('Enter')
    await expect(page.locator('.xterm-rows')).toContainText('ready2')
    const command = `sh -c 'sleep 600; :' ${project}`
    model.script({ calls: [call('Bash', { command, run_in_background: true })] }, { text: 'Started.' })
    await app.send('Serve it')
    await app.allow('sleep 600')
    await expect(app.conversation).toContainText('Started.')
    await expect(app.button('Stop')).toBeHidden()
    await window.evaluate((shown) => shown.close())
    await expect.poll(asked).toEqual([JOB])
  })

  await test.step('so are a turn and a busy terminal, and SIGTERM does not wait for the answer', async () => {
    model.script({ calls: [call('Bash', { command: 'touch later' })] })
    await app.send('And this')
    await expect(app.permission).toContainText('touch later')
    await choose('Terminal')
    await expect(page.getByRole('textbox', { name: 'Terminal input' })).toBeFocused()
    await page.keyboard.insertText(`sh -c 'echo busy$((1+1)); sleep 600'`)
    await page.keyboard.press('Enter')
    await expect(page.locator('.xterm-rows')).toContainText('busy2')
    await user.evaluate((state) => void (state.answers = false))
    await choose('Quit Coppice')
    await expect
      .poll(asked)
      .toEqual([JOB, `1 session is still working.\n${JOB}\n1 terminal is running a program.`])

    await window.evaluate((shown) => shown.setBounds({ x: 60, width: 1100 }))
    electron.process().kill('SIGTERM')
    expect(await app.exited).toBe(0)
    expect(processesIn(project)).toEqual([])
    expect(JSON.parse(readFileSync(file, 'utf8')).placement).toEqual({ ...placement, x: 60, width: 1100 })
  })
})
