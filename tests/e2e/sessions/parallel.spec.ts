import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { call, type ChatRequest, messageText, results, type Step } from '../../support/model-server'
import { commitAll, git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

const SERVER = `import { readFileSync } from 'node:fs'
import { createServer } from 'node:http'
createServer((_, response) => response.end(readFileSync('shop.txt'))).listen(process.env.PORT, '127.0.0.1')
`
const shop = (title = 'Shop', footer = 'Bye') => `${title}\n\nOne\nTwo\nThree\n\n${footer}\n`
const one = (name: string, input: object): Step => ({ calls: [call(name, input)] })

test('three tasks run at once in three worktrees, and all are merged without a terminal', async ({
  launch,
  model,
  project,
  home,
}) => {
  writeFiles(home, { '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' })
  writeFiles(project, { 'server.mjs': SERVER, 'shop.txt': shop() })
  commitAll(project)

  // Each turn stays open until the conflict has been seen.
  let finish = () => {}
  const mayFinish = new Promise<void>((resolve) => (finish = resolve))
  const steps = (old_string: string, new_string: string, ...more: Step[]) => [
    one('Bash', { command: 'node server.mjs', run_in_background: true }),
    one('Read', { file_path: 'shop.txt' }),
    ...more,
    one('Edit', { file_path: 'shop.txt', old_string, new_string }),
  ]
  const tasks: Record<string, Step[]> = {
    'Footer text': steps('Bye', 'Thanks', one('Bash', { command: 'touch approved' })),
    'Red title': steps('Shop', 'Red shop'),
    'Blue title': steps('Shop', 'Blue shop'),
  }
  const reply = async (request: ChatRequest) => {
    const task = Object.keys(tasks).find((name) => messageText(request.messages[1]!).endsWith(name))!
    return tasks[task]![results(request).length] ?? mayFinish.then(() => ({ text: `${task} is done.` }))
  }
  model.script(...Array.from({ length: 13 }, () => reply))

  const app = await launch({ args: [project, '--trust', '--allowedTools', 'Edit,Bash(node server.mjs)'] })
  const { page } = app
  const dialog = page.getByRole('dialog')
  const group = (name: string) => app.sessions.getByRole('group', { name })
  const show = async (task: string) => {
    await app.sessions.getByRole('link', { name: task }).click()
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(task)
  }
  const ports: string[] = []
  for (const task of Object.keys(tasks)) {
    await app.button('New worktree').click()
    await page.getByRole('textbox', { name: 'Set-up command' }).waitFor()
    await app.send(task)
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(task)
    await expect(page.getByRole('contentinfo')).toContainText(/PORT \d+/)
    ports.push(/PORT (\d{5})/.exec((await page.getByRole('contentinfo').textContent())!)![1]!)
  }

  const served = () =>
    Promise.all(
      ports.map((port) =>
        fetch(`http://127.0.0.1:${port}`).then(
          (answer) => answer.text(),
          () => null,
        ),
      ),
    )
  await expect.poll(served).toEqual([shop(), shop('Red shop'), shop('Blue shop')])
  await expect(group('footer-text')).toContainText('Needs your approval')
  await expect(group('red-title')).toContainText(/Conflicts with blue-title.*shop\.txt/)
  await expect(app.button('Stop')).toBeVisible()

  await show('Footer text')
  await app.allow('touch approved')
  await expect(group('footer-text')).toContainText('+1')
  await expect(group('footer-text')).not.toContainText('Conflicts')
  finish()

  for (const [task, method] of [
    ['Footer text', 'Rebase'],
    ['Red title', 'Squash'],
    ['Blue title', 'Merge'],
  ] as const) {
    await show(task)
    await expect(app.conversation).toContainText(`${task} is done.`)
    await app.button('Merge').click()
    await dialog.getByRole('radio', { name: method, exact: true }).click()
    if (task === 'Blue title') {
      await app.button('Resolve conflicts').click()
      await app.button('Accept blue-title').click()
      await app.button('Finish and continue').click()
    }
    await app.button('Merge into main').click()
    await expect(dialog).toContainText('was merged into main.')
    await app.button('Done').click()
  }
  expect(readFileSync(path.join(project, 'shop.txt'), 'utf8')).toBe(shop('Blue shop', 'Thanks'))
  expect(git(project, 'status', '--porcelain')).toBe('')

  const blue = /^worktree (.+blue-title)$/m.exec(git(project, 'worktree', 'list', '--porcelain'))![1]!
  writeFiles(blue, { 'shop.txt': 'Unfinished\n', 'idea.txt': 'New\n' })
  await app.button('Actions for blue-title').click()
  await page.getByRole('menuitem', { name: 'Archive…' }).click()
  await app.button('Archive').click()
  await page.getByText('Archived 1').click()
  expect([existsSync(blue), (await served())[2]]).toEqual([false, null])
  await app.button('Restore blue-title').click()
  await show('Blue title')
  expect(git(blue, 'status', '--porcelain')).toBe(' M shop.txt\n?? idea.txt\n')
})
