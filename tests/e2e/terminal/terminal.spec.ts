import { messageText } from '../../support/model-server'
import { type App, expect, KEY, test } from '../app'

function terminalOf({ page }: App) {
  return {
    input: page.getByRole('textbox', { name: 'Terminal input' }),
    screen: page.locator('.xterm-rows'),
    run: async (command: string) => {
      await page.keyboard.insertText(command)
      await page.keyboard.press('Enter')
    },
  }
}

test.skip(process.platform !== 'linux', 'The keys and the shell are those of Linux.')

test('a terminal takes the keys, outlives a reload, and sends a selection to the agent', async ({
  app,
  model,
  project,
}) => {
  const { page, electron } = app
  const { keyboard } = page
  const { input, screen, run } = terminalOf(app)
  const clipboard = () => electron.evaluate(({ clipboard }) => clipboard.readText())
  await app.message.fill('Why this?')
  await keyboard.press('Control+`')
  await expect(input).toBeFocused()
  await run('PS1="> "; clear; echo "in ${PWD##*/}"')
  await expect(screen).toContainText(`in ${project.split('/').at(-1)}`)

  await test.step('keys that the app has too reach the shell', async () => {
    await run('stty raw -echo; echo raw$((1+1)); head -c 9 | od -An -tx1; stty sane')
    await expect(screen).toContainText('raw2')
    for (const key of ['Escape', 'Escape', ...'ckjnwrl'.split('').map((letter) => `Control+${letter}`)])
      await keyboard.press(key)
    await expect(screen).toContainText('1b 1b 03 0b 0a 0e 17 12 0c')
    await expect(page.getByRole('dialog')).toHaveCount(0)
  })

  await test.step('Ctrl+C ends a flood', async () => {
    await run('yes flood$((1+1))')
    await expect(screen).toContainText('flood2')
    await keyboard.press('Control+c')
    await expect(screen).toContainText(/\^C[^]*> \s*$/)
  })

  await test.step('the user pastes and copies, and output cannot', async () => {
    await electron.evaluate(({ clipboard }) => clipboard.writeText('clear; echo 你好$((1+1))'))
    await keyboard.press('Control+Shift+V')
    await expect(screen).toContainText('echo 你好')
    await run(String.raw`; printf '\e]52;c;ZXZpbA==\a%s\n' ${KEY}`)
    await expect(screen).toContainText('你好2')
    expect(await clipboard()).toContain('clear; echo')
    await keyboard.press('Control+Shift+A')
    await keyboard.press('Control+Shift+C')
    await expect.poll(clipboard).toContain('你好2')
  })

  await page.reload()
  await expect(screen).toContainText('你好2')
  await keyboard.press('Control+`')
  await expect(input).toBeFocused()
  await keyboard.press('Control+Shift+A')
  await app.button('Send to agent').click()
  await expect(app.message).toBeFocused()
  await keyboard.insertText('Thanks')
  const message = 'Why this?\n\n```terminal\n你好2\n[key hidden]\n>\n```\nThanks'
  await expect(app.message).toHaveValue(message)
  model.script({ text: 'It greets you.' })
  await keyboard.press('Enter')
  await expect(app.conversation).toContainText('It greets you.')
  expect(messageText(model.requests[0]!.messages.at(-1)!)).toContain(message)

  await test.step('a second one exits, restarts and closes', async () => {
    await app.button('New terminal').click()
    await expect(page.getByRole('radio', { name: '2' })).toBeChecked()
    await expect(input).toBeFocused()
    await run('exit 3')
    await expect(page.getByText('The shell exited with code 3.')).toBeVisible()
    await keyboard.press('Enter')
    await expect(app.button('Restart')).toBeHidden()
    await run('echo again$((1+1))')
    await expect(screen).toContainText('again2')
    await keyboard.press('Control+`')
    await expect(app.message).toBeFocused()
    await app.button('Close this terminal and stop its programs').click()
    await expect(screen).toContainText('你好2')
  })
})
