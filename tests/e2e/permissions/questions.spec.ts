import { existsSync } from 'node:fs'
import path from 'node:path'
import { call, results } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('a permission takes no stray key or click, and a denial carries a note', async ({
  app,
  model,
  project,
}) => {
  const { keyboard } = app.page
  const commands = ['touch one', 'touch two', 'touch three\u202e', 'touch four']
  model.script({ calls: commands.map((command) => call('Bash', { command })) }, { text: 'Understood' })
  await app.send('Make some files')
  await expect(app.permission).toContainText('touch one')
  await keyboard.type('123')
  await expect(app.message).toHaveValue('123')

  await app.button('Allow once').click()
  await expect(app.permission).toContainText('touch two')
  await expect(app.button('Allow once')).toBeEnabled()
  await app.button('Allow once').dispatchEvent('click', { detail: 2 })
  await keyboard.press('ControlOrMeta+j')
  for (let repeats = 0; repeats < 5; repeats++) await keyboard.down('1')
  await expect(app.permission).toContainText('touch two')
  await keyboard.up('1')

  await expect(app.permission).toContainText('touch threeU+202E')
  await keyboard.press('ControlOrMeta+j')
  await keyboard.press('3')
  await expect(app.permission).toContainText('touch four')
  await app.permission.getByRole('textbox', { name: 'Note to the model' }).pressSequentially('2 are enough')
  await keyboard.press('Enter')

  await expect(app.conversation).toContainText(/denied.*2 are enough.*Understood/s)
  await expect(app.message).toHaveValue('123')
  expect(results(model.requests[1]!).join()).toContain('2 are enough')
  expect(['one', 'two', 'four'].filter((name) => existsSync(path.join(project, name)))).toEqual([
    'one',
    'two',
  ])
})

test('the task list, a question and a job sit above the box', async ({ app, model }) => {
  const { page } = app
  const todos = [
    { content: 'Ask about the stack', status: 'completed' },
    { content: 'Start the server', status: 'in_progress' },
  ]
  const options = (...labels: string[]) => labels.map((label) => ({ label, description: 'An option' }))
  const questions = [
    { question: 'Which database?', header: 'Data', options: options('SQLite', 'Postgres') },
    { question: 'Which checks?', header: 'CI', options: options('Lint', 'Types'), multiSelect: true },
  ]
  model.script(
    { calls: [call('AskUserQuestion', { questions })] },
    {
      calls: [
        call('TodoWrite', { todos }),
        call('Bash', { command: 'expr 4000 + 120; sleep 600', run_in_background: true }),
      ],
    },
    { text: 'It is up' },
  )
  await app.send('Set it up')

  const question = page.getByRole('dialog', { name: 'Question' })
  await question.getByRole('radio', { name: 'Postgres' }).check()
  await question.getByRole('checkbox', { name: 'Lint' }).check()
  await question.getByRole('checkbox', { name: 'Types' }).check()
  await question.getByRole('textbox').last().fill('spelling')
  await app.button('Answer').click()
  await app.allow('in the background')
  await expect(app.conversation).toContainText('It is up')
  expect(results(model.requests[1]!).join()).toMatch(/Postgres.*Lint, Types, spelling/s)

  const tasks = page.getByRole('region', { name: 'Tasks' })
  await expect(tasks).toContainText('1 of 2 done')
  await expect(tasks.getByRole('listitem')).toHaveText(todos.map(({ content }) => content))

  const jobs = page.getByRole('list', { name: 'Running jobs' })
  await jobs.getByText('sleep 600').click()
  await expect(jobs).toContainText('4120')
  await app.button('End job').click()
  await expect(jobs).toBeHidden()
})

test('a diff opens on its first change, however long the lines above it are', async ({
  app,
  model,
  project,
}) => {
  const paragraph = `${'Some words of context. '.repeat(60)}\n`
  writeFiles(project, { 'notes.md': `${paragraph.repeat(20)}the old line\n${paragraph.repeat(5)}` })
  const edit = call('Edit', { file_path: 'notes.md', old_string: 'the old line', new_string: 'the new line' })
  model.script({ calls: [call('Read', { file_path: 'notes.md' }), edit] })
  await app.send('Reword it')
  await expect(app.permission.getByText(/the\snew\sline/).first()).toBeInViewport()
})
