import { existsSync, mkdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { SupportProbe } from '../../../src/main/sandbox/support'
import { call, lastResult } from '../../support/model-server'
import { cleanEnvironment, writeFiles } from '../../support/scratch'
import { type App, expect, test } from '../app'

const SHARED = '.costrict/settings.json'
const LOCAL = '.costrict/settings.local.json'

const bash = (command: string, more = {}) => ({ calls: [call('Bash', { command, ...more })] })
const propose = (plan: string) => ({ calls: [call('CallTool', { name: 'ExitPlanMode', input: { plan } })] })
const dialog = (app: App, name: string) => app.page.getByRole('dialog', { name, exact: true })

test('a rule is edited, saved, listed and removed', async ({ app, model, project, home }) => {
  const { page } = app
  const saved = () => readFileSync(path.join(project, LOCAL), 'utf8')
  // In an empty folder, rules are saved for the session.
  writeFiles(project, { 'README.md': '' })
  model.script(bash('ls && touch one'), bash('touch two'), { text: 'Both made.' })
  await app.send('Make two files')
  await expect(app.permission.locator('mark')).toHaveText(['touch one'])

  const rule = app.permission.getByRole('textbox', { name: 'Rule' })
  await rule.fill('Bash(touch')
  await expect(app.button('Always allow')).toBeDisabled()
  await rule.fill('Bash(sh *)')
  await expect(app.permission).toContainText('very broad')
  await rule.fill('Bash(touch *)')
  await app.button('New session').click()
  await app.sessions.getByText('Make two files').click()
  await expect(rule).toHaveValue('Bash(touch *)')
  await app.button('Always allow').click()
  await expect(app.conversation).toContainText('Both made.')
  expect(saved()).toContain('Bash(touch *)')

  mkdirSync(path.join(home, 'notes'))
  await app.send('/add-dir ~/notes')
  await expect(page.getByText('Added this folder for the session')).toBeVisible()
  await app.send('/permissions')
  const permissions = dialog(app, 'Settings')
  await expect(permissions.getByRole('region', { name: 'Added folders' })).toContainText(
    path.join(home, 'notes'),
  )
  const allowed = permissions.getByRole('list', { name: 'Allow' })
  await expect(allowed).toContainText(`Bash(touch *)This project · ${LOCAL}`)
  await allowed.getByRole('button', { name: 'Remove' }).click()
  await expect(allowed).toBeHidden()
  expect(saved()).not.toContain('touch')
  await permissions.getByRole('textbox', { name: 'New rule' }).fill('Bash(rm *)')
  await permissions.getByRole('combobox', { name: 'List' }).selectOption('deny')
  await app.button('Add rule').click()
  await expect(permissions.getByRole('list', { name: 'Deny' })).toContainText('Bash(rm *)')
  await page.keyboard.press('Escape')

  model.script(bash('rm one'), { text: 'It stays.' })
  await app.send('Remove one')
  await expect(app.conversation).toContainText(/Denied by the rule Bash\(rm \*\).*It stays/s)
})

test('sandboxed commands can run unasked, and leaving the sandbox still asks', async ({
  launch,
  model,
  project,
  home,
}) => {
  const support = await new SupportProbe(async () => cleanEnvironment(home)).support()
  test.skip(support.kind === 'none', `there is no sandbox here: ${JSON.stringify(support)}`)
  const app = await launch({ args: [project, '--trust'] })
  model.script(bash('sh -c "ls /dev/fd/" > one'), bash('touch two', { dangerouslyDisableSandbox: true }), {
    text: 'All there.',
  })
  await app.send('Make two files')
  await expect(app.permission).toContainText('Runs in the sandbox, with the network.')
  await app.button('Run sandboxed commands without asking').click()
  await app.allow('Run this command outside the sandbox?')
  await expect(app.conversation).toContainText(/touch two.*outside the sandbox.*All there/s)
  // None of Chromium's open files and sockets come along. The fourth is the listing's own.
  expect(readFileSync(path.join(project, 'one'), 'utf8')).toBe('0\n1\n2\n3\n')
  await app.button('Sandbox on').click()
  await expect(dialog(app, 'Settings').getByRole('switch')).toBeChecked()
})

test('modes cycle, and a plan is sent back, edited and approved', async ({ app, model, project }) => {
  const { page } = app
  const mode = page.getByRole('button', { name: /^Mode:/ })
  await expect(mode).toHaveText('Ask first')
  for (let presses = 0; presses < 7; presses++) await page.keyboard.press('Shift+Tab')
  await expect(mode).toHaveText('Auto (preview)')
  await page.keyboard.press('Tab')
  await page.keyboard.press('Enter')
  await page.getByRole('menuitemradio', { name: /^Ask first/ }).click()
  await expect(app.message).toBeFocused()

  const write = { calls: [call('Write', { file_path: 'tax.js', content: 'export {}\n' })] }
  model.script(write, propose('# Tax\n\nOne step'), propose('# Tax\n\nTwo steps'), write, { text: 'Built.' })
  await app.send('/plan Add tax')
  const plan = dialog(app, 'Plan')
  await expect(plan.getByRole('heading', { name: 'Tax' })).toBeVisible()
  await expect(app.conversation).toContainText('Denied by the permission mode')
  await expect(page.getByRole('tab', { name: /storefront.*Needs you/ })).toBeVisible()
  await app.message.press('Shift+Tab')
  await expect(page.getByText('Plan mode stays on while a plan waits')).toBeVisible()
  await expect(mode).toHaveText('Plan')
  await plan.getByRole('textbox', { name: 'Comments' }).fill('Add a test')
  await app.button('Send back').click()
  await expect(plan).toContainText('Two steps')
  await expect(page.getByText('Plan mode stays on while a plan waits')).toBeHidden()
  expect(lastResult(model.requests[2]!)).toContain('Add a test')

  await app.button('Edit').click()
  await plan.getByRole('textbox', { name: 'Text of the plan' }).fill('Three steps')
  await plan.getByRole('radio', { name: 'Accept edits' }).click()
  await app.button('Approve').click()
  await expect(app.conversation).toContainText(/sent back.*Add a test.*approved · Accept edits.*Built/s)
  expect(lastResult(model.requests[3]!)).toContain('Three steps')
  await expect(mode).toHaveText('Accept edits')
  expect(existsSync(path.join(project, 'tax.js'))).toBe(true)
})

test('trust lists what it turns on and asks again, and a broken file shows until it is mended', async ({
  launch,
  model,
  project,
}) => {
  const allowing = (...allow: string[]) =>
    writeFiles(project, { [SHARED]: JSON.stringify({ permissions: { allow } }) })
  allowing('Bash(make *)')
  const app = await launch()
  const trust = dialog(app, 'Trust this folder')
  await expect(trust).toContainText(SHARED)
  await expect(trust.getByRole('listitem')).toHaveText(['Bash(make *)'])
  allowing('Bash(touch *)')
  await expect(trust).toContainText('The list has changed')
  await expect(trust.getByRole('listitem')).toHaveText(['Bash(touch *)'])
  await app.trust()

  allowing('Bash(touch *)', 'Bash(mkdir *)')
  await expect(trust.getByRole('listitem')).toHaveText([/Bash\(mkdir \*\)/])
  await expect(app.message).toBeFocused()
  await app.button('Not now').click()
  await app.send('/permissions')
  await expect(dialog(app, 'Settings')).toContainText(/Bash\(mkdir \*\).*Ignored until you trust it/)
  await app.button('Show the list').click()
  await expect(trust).toBeFocused()
  await app.button('Trust').click()
  await expect(trust).toBeHidden()

  writeFiles(project, { [LOCAL]: '{\n  "permissions": {}\n  "env": {}\n}' })
  const banner = app.page.getByRole('alert').filter({ hasText: 'Until it is fixed' })
  await expect(banner).toContainText(`${LOCAL}, line 3: a comma is missing.`)
  model.script(bash('mkdir made'), { text: 'Made.' })
  await app.send('Make a folder')
  await expect(app.permission).toContainText('A settings file is broken')
  await expect(app.permission.getByRole('radio', { name: 'This project' })).toBeHidden()
  writeFiles(project, { [LOCAL]: '{}' })
  await expect(banner).toBeHidden()
  await expect(app.conversation).toContainText('Made.')
})
