import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { deferred, everything, hooks, markdown, one, textIn } from '../../support/extensions'
import { lastResult, results } from '../../support/model-server'
import { registryAccess } from '../../support/registry'
import { writeFiles } from '../../support/scratch'
import { done, settingsFile } from '../../support/steps'
import { startWebServer } from '../../support/web-server'
import { expect, test } from '../app'

test('skills, subagents, servers, hooks, plugins and help work from the window', async ({
  launch,
  model,
  project,
  home,
}) => {
  writeFiles(project, {
    '.claude/skills/greet/SKILL.md': markdown('description: Greets: by name', 'Say hello to $0'),
    '.claude/agents/broken.md': markdown('name: broken', 'x'),
    ...settingsFile(hooks({ UserPromptSubmit: 'echo Seen' })),
  })
  writeFiles(home, { 'kit/.claude-plugin/plugin.json': '{"name":"kit"}', 'kit/commands/lint.md': 'Lints' })
  const app = await launch()
  const { page } = app
  await app.trust()
  const dialog = page.getByRole('dialog', { name: 'Settings' })

  await test.step('a skill runs from the menu', async () => {
    model.script({ text: 'Hello, Ada' })
    await app.message.fill('/gre')
    await expect(page.getByRole('option')).toContainText('Greets: by name')
    await app.send('/greet Ada')
    await expect(app.conversation).toContainText('Hello, Ada')
    expect(textIn(model.requests[0])).toContain('Say hello to Ada')
    expect(JSON.stringify(model.requests[0]).length).toBeLessThan(16_000)
  })

  await test.step('an agent, a server and a plugin are added in the dialog', async () => {
    await app.send('/agents')
    await expect(dialog).toContainText(/broken\.md.*It has no description/)
    await app.button('New subagent').click()
    await dialog.getByLabel('Name').fill('scribe')
    await dialog.getByLabel('When to use it').fill('Writes notes')
    await dialog.getByLabel('Instructions').fill('YOU WRITE NOTES')
    await app.button('Save subagent').click()
    await expect(dialog.getByRole('listitem').filter({ hasText: 'scribe' })).toContainText('Writes notes')

    await dialog.getByRole('tab', { name: 'MCP servers' }).click()
    await app.button('Add server').click()
    await dialog.getByLabel('Name').fill('all')
    await dialog.getByRole('textbox', { name: 'Command' }).fill(`${everything.command} ${everything.args[0]}`)
    await dialog.getByRole('radio', { name: 'Project', exact: true }).click()
    await app.button('Add server').click()
    await expect(dialog).toContainText(/Connected.*tokens in each request/, { timeout: 30_000 })
    expect(readFileSync(path.join(project, '.mcp.json'), 'utf8')).toContain('"all"')

    await dialog.getByRole('tab', { name: 'Hooks' }).click()
    await expect(dialog).toContainText(/UserPromptSubmit.*passed/)
    await dialog.getByRole('tab', { name: 'Plugins' }).click()
    await dialog.getByRole('textbox').fill(path.join(home, 'kit'))
    await app.button('Add plugin').click()
    await dialog.getByRole('switch', { name: 'kit' }).click()
    await dialog.getByRole('tab', { name: 'Skills' }).click()
    await expect(dialog).toContainText('kit:lint')
    await page.keyboard.press('Escape')
  })

  await test.step('a subagent asks in its parent, where its steps and its change show', async () => {
    model.script(
      one('Agent', { description: 'Write the notes', prompt: 'Write', subagent_type: 'scribe' }),
      one('Write', { file_path: 'notes.md', content: 'Notes\n' }),
      { text: 'I wrote them.' },
      done,
    )
    await app.send('Take notes')
    await app.allow('The subagent scribe asks. Its task:')
    await expect(page.getByRole('region', { name: 'Turn summary' }).last()).toContainText('notes.md')
    await app.conversation.getByText('Write the notes').click()
    await expect(page.getByRole('group', { name: 'The subagent’s steps' })).toContainText('notes.md')
  })

  await test.step('/help lists, and /doctor checks', async () => {
    await app.send('/help')
    await expect(page.getByRole('dialog')).toContainText('/doctor')
    await page.keyboard.press('Escape')
    await model.close()
    await app.send('/doctor')
    const finding = (name: string) => page.getByRole('listitem', { name, exact: true }).getByRole('img')
    await expect(finding('Git')).toHaveClass(/good/, { timeout: 30_000 })
    await expect(finding('Model')).toHaveClass(/bad/)
  })
})

test(
  'the Chrome preset reaches a page that is open in the user’s browser',
  { tag: '@slow' },
  async ({ launch, model, project, home, environment }) => {
    test.skip(!existsSync('/usr/bin/chromium'), 'It needs Debian’s Chromium.')
    test.setTimeout(180_000)
    const site = await startWebServer({ '/': { body: '<title>Shop</title><h1>Signed in as Ada</h1>' } })
    const browser = spawn(
      '/usr/bin/chromium',
      [
        '--headless',
        '--no-sandbox',
        '--remote-debugging-port=0',
        '--disable-background-networking',
        '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
        `--user-data-dir=${home}/.config/google-chrome`,
        site.url,
      ],
      { env: environment, stdio: 'ignore' },
    )
    try {
      const env = { ...registryAccess(), CHROME_DEVTOOLS_MCP_NO_UPDATE_CHECKS: '1' }
      const app = await launch({ args: [project, '--trust', '--allowedTools', 'mcp__chrome'], env })
      await app.send('/mcp')
      await app.button('Use my Chrome').click()
      await expect(app.page.getByRole('dialog')).toContainText('Connected', { timeout: 120_000 })
      await app.page.keyboard.press('Escape')
      model.script(
        deferred('mcp__chrome__list_pages'),
        (request) =>
          deferred('mcp__chrome__take_snapshot', {
            pageId: Number(/^(\d+): /m.exec(lastResult(request))?.[1]),
          }),
        done,
      )
      await app.send('Who is signed in?')
      await expect(app.conversation).toContainText('Done', { timeout: 60_000 })
      expect(results(model.requests.at(-1)!).join()).toContain('Signed in as Ada')
    } finally {
      site.close()
      if (browser.kill()) await once(browser, 'exit')
    }
  },
)
