import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { call } from '../../support/model-server'
import { commitAll, git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('a save during a command, a queued message and rewound messages are all kept', async ({
  launch,
  model,
  project,
}) => {
  writeFiles(project, { 'app.js': 'one\n', 'old.js': 'old\n', 'b.js': 'b\n' })
  commitAll(project)
  writeFiles(project, { 'b.js': 'earlier work\n' })
  const command = 'git add b.js; git rm -q old.js; until [ -f notes.md ]; do sleep 0.05; done'
  model.script({ calls: [call('Bash', { command })] }, { status: 401 })
  const app = await launch({ args: [project, '--trust', '--allowedTools', 'Edit,Bash'] })
  await app.send('Tidy up')
  await expect.poll(() => existsSync(path.join(project, 'old.js')), { timeout: 30_000 }).toBe(false)
  for (const text of ['Then commit everything', 'And push']) {
    await app.message.fill(text)
    await app.message.press('Alt+Enter')
  }
  await expect(app.page.getByRole('list', { name: 'Queued' }).getByRole('listitem')).toHaveCount(2)
  writeFiles(project, { 'app.js': 'mine\n', 'notes.md': 'notes\n' })
  await expect(app.message).toHaveValue('Then commit everything\n\nAnd push')
  await expect(app.page.getByRole('region', { name: 'Turn summary' })).toContainText(
    /1 file changed.*maybe by you: app\.js, notes\.md/,
  )

  await app.button('Review').click()
  await app.page.getByTitle('Choose what to compare with').click()
  await app.page.getByRole('menuitemradio', { name: 'Uncommitted' }).click()
  await expect(app.page.getByRole('option', { name: /^notes\.md/ })).toContainText('maybe you')
  await expect(app.page.getByRole('option', { name: /^b\.js/ })).not.toContainText('maybe')

  await app.send('/rewind')
  const dialog = app.page.getByRole('dialog', { name: 'Rewind' })
  await dialog.getByRole('option', { name: 'Tidy up' }).click()
  await expect(dialog.getByRole('checkbox', { name: 'notes.md' })).not.toBeChecked()
  await expect(dialog.getByRole('checkbox', { name: /\.(js|md)/ }).first()).toBeChecked()
  await expect(dialog).toContainText('You may have saved this while the command ran.')
  await dialog.getByRole('button', { name: 'Rewind' }).click()
  await expect(app.message).toHaveValue('Tidy up')
  await expect(app.conversation).toContainText('2 files not restored · Conversation rewound to here')
  expect(readFileSync(path.join(project, 'app.js'), 'utf8')).toBe('mine\n')
  expect(git(project, 'status', '--short')).toBe(' M app.js\n M b.js\n?? notes.md\n')

  model.script({ text: 'Another way.' })
  await app.send('Try again')
  await expect(app.conversation).toContainText('Another way.')
  await app.button('Open rewound messages as a fork').click()
  await expect(app.sessions).toContainText('Tidy up (2)')
  await expect(app.conversation).toContainText('git rm')
  await expect(app.conversation).not.toContainText('Try again')
})
