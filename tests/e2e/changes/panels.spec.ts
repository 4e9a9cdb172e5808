import { existsSync, readFileSync, rmSync } from 'node:fs'
import path from 'node:path'
import { call, messageText, type ModelServer } from '../../support/model-server'
import { commitAll, git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { type App, expect, test } from '../app'

const ORIGINAL = Array.from({ length: 60 }, (_, index) => `line${index + 1}\r\n`).join('')
const EDITED = ORIGINAL.replace('line5\r', 'five\r').replace('line40\r', 'forty\r')

function panelOf({ page }: App) {
  const panel = page.getByRole('tabpanel')
  const line = (text: string) =>
    panel
      .locator('.monaco-editor:not(.original-in-monaco-diff-editor) .view-line')
      .getByText(text, { exact: true })
  return {
    panel,
    line,
    tab: (name: string) => page.getByRole('tablist', { name: 'Panel' }).getByRole('tab', { name }),
    typeAfter: async (text: string, typed: string) => {
      await line(text).click()
      await page.keyboard.press('End')
      await page.keyboard.insertText(typed)
    },
  }
}

async function agentEdits(app: App, model: ModelServer, project: string) {
  writeFiles(project, { 'src/a.txt': ORIGINAL, 'b.txt': 'bee\n' })
  commitAll(project)
  model.script(
    {
      calls: [
        call('Read', { file_path: 'src/a.txt' }),
        call('Write', { file_path: 'src/a.txt', content: EDITED }),
      ],
    },
    { text: 'See `src/a.txt:40`, not `src/none.txt`.' },
  )
  await app.send('Please spell out two numbers')
  await app.allow('src/a.txt')
  await expect(app.page.getByRole('option', { name: /src\/a\.txt\s+agent\s+\+2\s+−2/ })).toBeVisible()
  return () => readFileSync(path.join(project, 'src/a.txt'), 'utf8')
}

test('hunks are reverted, and comments go to the agent as one message', async ({ app, model, project }) => {
  const { page } = app
  const { panel, line, tab } = panelOf(app)
  const onDisk = await agentEdits(app, model, project)

  await line('forty').click()
  await page.keyboard.press('ControlOrMeta+Enter')
  await page.getByRole('textbox', { name: 'Comment on line 40' }).pressSequentially('Use digits')
  await page.keyboard.press('Enter')
  await line('line6').hover()
  await panel.locator('.comment-mark').click()
  await expect(page.getByRole('textbox', { name: 'Comment on line 6' })).toBeFocused()
  await page.keyboard.type('And this')
  await app.button('Comment').click()
  await tab('Files').click()
  await tab('Changes').click()
  await expect(page.getByRole('group', { name: 'Comment on line 40' })).toContainText('Use digits')

  model.script({ text: 'Noted' })
  await app.button('Send 2 comments').click()
  await expect(app.conversation).toContainText('Noted')
  expect(model.requests.at(-1)!.messages.map(messageText).join('\n')).toContain(
    'src/a.txt:6\n> line6\nAnd this\n\nsrc/a.txt:40\n> forty\nUse digits',
  )

  await line('five').click()
  await page.keyboard.press('Tab')
  await expect(app.button('Revert hunk').first()).toBeFocused()
  await page.keyboard.press('Enter')
  await expect.poll(onDisk).toBe(ORIGINAL.replace('line40\r', 'forty\r'))
  await expect(app.button('Revert hunk')).toHaveCount(1)
  await line('forty').click()
  await page.keyboard.press('ControlOrMeta+Shift+Backspace')
  await expect(panel).toContainText('No changes yet')
  expect(onDisk()).toBe(ORIGINAL)

  rmSync(path.join(project, 'b.txt'))
  writeFiles(project, { 'c.txt': 'new\n' })
  await app.button('This session').click()
  await page.getByRole('menuitemradio', { name: 'Uncommitted' }).click()
  await page.getByRole('region', { name: 'b.txt' }).getByRole('button', { name: 'Revert hunk' }).click()
  await page.getByRole('region', { name: 'c.txt' }).getByRole('button', { name: 'Delete file' }).click()
  const question = page.getByRole('dialog', { name: 'Delete this file?' })
  await expect(question).toContainText('c.txt, with 1 line that this session’s agent did not write')
  await question.getByRole('button', { name: 'Delete file' }).click()
  await expect(panel).toContainText('Everything is committed')
  expect(existsSync(path.join(project, 'c.txt'))).toBe(false)
})

test('a hunk revert keeps the user’s lines, or asks before it removes them', async ({
  app,
  model,
  project,
}) => {
  const { page } = app
  const { line } = panelOf(app)
  const onDisk = await agentEdits(app, model, project)
  writeFiles(project, { 'src/a.txt': EDITED.replace('line6\r', 'mine\r') })
  await expect(line('mine')).toBeVisible()
  await expect(async () => {
    await app.button('Revert hunk').first().click({ timeout: 1000 })
    await expect(line('five')).toBeHidden({ timeout: 2000 })
  }).toPass()
  const kept = ORIGINAL.replace('line6\r', 'mine\r').replace('line40\r', 'forty\r')
  expect(onDisk()).toBe(kept)

  const question = page.getByRole('dialog', { name: 'Revert this hunk?' })
  await expect(async () => {
    await app.button('Revert hunk').first().click({ timeout: 1000 })
    await expect(question).toBeVisible({ timeout: 2000 })
  }).toPass()
  await expect(question).toContainText(/1 line from src\/a\.txt .* did not write.*\/redo/)
  await page.keyboard.press('Enter')
  await expect(question).toBeHidden()
  expect(onDisk()).toBe(kept)
  await app.button('Revert hunk').first().click()
  await question.getByRole('button', { name: 'Revert hunk' }).click()
  await expect.poll(onDisk).toBe(ORIGINAL.replace('line40\r', 'forty\r'))
})

test('unsaved edits outlast switching and an outside edit, and both sides are saved', async ({
  app,
  model,
  project,
}) => {
  const { page } = app
  const { panel, line, tab, typeAfter } = panelOf(app)
  const onDisk = await agentEdits(app, model, project)

  await app.button('Revert file').click()
  await expect(page.getByRole('dialog')).toContainText('src/a.txt')
  await app.button('Cancel').click()

  await typeAfter('five', 'Mine')
  await page.keyboard.press('ControlOrMeta+s')
  await expect.poll(onDisk).toBe(EDITED.replace('five', 'fiveMine'))
  await expect(page.getByRole('option')).toContainText('agent, then you')
  await page.keyboard.insertText('Too')
  await app.button('New session').click()
  await expect(panel).toContainText('No changes yet')
  await app.sessions.getByText('Please spell out').click()
  await tab('Files').click()
  await tab('Changes').click()
  await page.reload()
  await expect(line('fiveMineToo')).toBeVisible()

  writeFiles(project, { 'src/a.txt': onDisk().replace('forty', 'theirs') })
  await expect(panel.getByRole('alert')).toContainText('changed on disk')
  await expect(line('fiveMineToo')).toBeVisible()
  await app.button('Keep both').click()
  await app.button('Save').click()
  await expect.poll(onDisk).toBe(EDITED.replace('five', 'fiveMineToo').replace('forty', 'theirs'))
  await expect(app.button('Save')).toBeHidden()
})

test('outside changes show up by themselves, and chosen files are committed', async ({
  app,
  model,
  project,
}) => {
  const { page } = app
  const { panel } = panelOf(app)
  await agentEdits(app, model, project)
  git(project, 'config', 'user.name', 'Test')
  git(project, 'config', 'user.email', 'test@example.com')
  await app.button('This session').click()
  await page.getByRole('menuitemradio', { name: 'Uncommitted' }).click()
  writeFiles(project, { 'docs/新.md': 'new\n' })
  await expect(page.getByRole('option', { name: /docs\/新\.md.*you/ })).toBeVisible()

  await app.button('Commit…').click()
  const dialog = page.getByRole('dialog', { name: 'Commit files' })
  await expect(dialog.getByRole('textbox')).toHaveValue('Spell out two numbers')
  await expect(dialog.getByRole('checkbox', { name: /新\.md/ })).not.toBeChecked()
  model.script({ text: 'Write numbers as words' })
  await app.button('Ask the model').click()
  await expect(dialog.getByRole('textbox')).toHaveValue('Write numbers as words')
  await app.button('Commit 1 file').click()
  await expect(dialog).toBeHidden()
  expect(git(project, 'show', '--name-only', '--format=%s')).toBe('Write numbers as words\n\nsrc/a.txt\n')
  await expect(page.getByRole('option')).toHaveCount(1)

  commitAll(project)
  await expect(panel).toContainText('Everything is committed')
})

test('a path in the conversation opens at its line, and the tree works from the keyboard', async ({
  app,
  model,
  project,
}) => {
  const { page } = app
  const { line, tab } = panelOf(app)
  const onDisk = await agentEdits(app, model, project)

  await app.conversation.getByRole('link', { name: 'src/a.txt:40' }).click()
  await expect(app.conversation.getByRole('link', { name: 'src/none.txt' })).toHaveCount(0)
  await expect(tab('Files')).toHaveAttribute('aria-selected', 'true')
  await expect(line('forty')).toBeVisible()
  await page.keyboard.insertText('>')
  await page.keyboard.press('ControlOrMeta+s')
  await expect.poll(onDisk).toBe(EDITED.replace('forty', '>forty'))
  await page.keyboard.press('Escape')
  await expect(app.button('Open in your editor')).toBeFocused()

  await page.getByRole('tree').focus()
  for (const key of ['ArrowLeft', 'ArrowLeft', 'ArrowDown', 'Enter']) await page.keyboard.press(key)
  await expect(page.getByRole('treeitem', { name: 'src' })).toHaveAttribute('aria-expanded', 'false')
  await expect(line('bee')).toBeVisible()
  writeFiles(project, { 'b.txt': 'wasp\n', 'c.txt': '' })
  await expect(line('wasp')).toBeVisible()
  await expect(page.getByRole('treeitem', { name: 'c.txt' })).toBeVisible()
})
