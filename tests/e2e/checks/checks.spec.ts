import { readFileSync } from 'node:fs'
import path from 'node:path'
import { call } from '../../support/model-server'
import { commitAll } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { expectAccessible } from '../accessibility'
import { expect, test } from '../app'

const write = (file_path: string, content: string) => ({ calls: [call('Write', { file_path, content })] })
const read = (file_path: string) => ({ calls: [call('Read', { file_path })] })
const sum = (operator: string) => `exports.add = (a, b) => a ${operator} b\n`
const testOfSum = (name: string) => `const { test } = require('node:test')
const assert = require('node:assert')
const { add } = require('../sum.js')
${name}('adds two prices', () => assert.equal(add(1, 2), 3))
test('adds nothing', () => assert.equal(add(0, 0), 0))
`

test(
  'checks are confirmed and run, a failure is traced to its step, and a goal is sent back until it is met',
  { tag: '@slow' },
  async ({ launch, model, project }) => {
    test.slow()
    writeFiles(project, {
      'package.json': JSON.stringify({
        scripts: { test: 'node --test', lint: 'eslint --fix .', build: 'tsc' },
      }),
      'sum.js': sum('+'),
      'lib/prices.js': '',
      'test/sum.test.js': testOfSum('test'),
    })
    commitAll(project)
    const app = await launch({ args: [project, '--permission-mode', 'acceptEdits'] })
    await app.trust()
    const { page, conversation } = app
    const summary = page.getByRole('region', { name: 'Turn summary' }).last()
    const slowly = { timeout: 60_000 }

    model.script(read('sum.js'), write('sum.js', sum('-')), write('notes.md', 'Tidied.\n'), {
      text: 'All tests pass.',
    })
    await app.send('Tidy up the sum')
    await expect(summary).toContainText('not checked')
    await expect(summary.getByRole('group', { name: 'Suggested checks' })).toContainText('npm test')

    await app.button('Run checks').click()
    const dialog = page.getByRole('dialog', { name: 'Project checks' })
    await expect(dialog.getByRole('checkbox', { name: 'Use npm test' })).toBeChecked()
    await expect(dialog.getByRole('checkbox', { name: 'Use npm run build' })).not.toBeChecked()
    await dialog.getByRole('textbox', { name: 'Command 1' }).fill('node --test')
    await page.keyboard.press('Escape')
    await app.button('Run checks').click()
    await app.button('Save and run').click()
    await expect(summary).toContainText('checks failed', slowly)
    await expect(summary).toContainText('node --test by Coppice exit 1')
    await expect(app.button('Ask to fix')).toHaveCount(1)
    await expect(conversation).toContainText('adds two prices')

    await app.button('Was it already failing?').click()
    const answer = page.getByRole('group', { name: 'Was it already failing?' })
    await expect(answer).toContainText('This failure is new', slowly)
    await expect(answer).toContainText('It broke with a change to sum.js')
    await app.button('Undo that step').click()
    await expect(page.getByRole('dialog')).toContainText('sum.js')
    await expect(page.getByRole('dialog')).not.toContainText('notes.md')
    await page.keyboard.press('Escape')

    await page.getByRole('switch', { name: 'Goal' }).click()
    await expect(page.getByRole('textbox', { name: 'Must pass' })).toHaveValue('node --test')
    await page.getByRole('textbox', { name: 'steps' }).fill('ten')
    await app.send('Make the tests pass')
    await expect(page.getByText('Write a number above 0')).toBeVisible()
    await expect(app.message).toHaveValue('Make the tests pass')
    await page.getByRole('textbox', { name: 'steps' }).fill('20')
    model.script(
      read('test/sum.test.js'),
      write('test/sum.test.js', testOfSum('test.skip')),
      { text: 'The tests pass now.' },
      { text: 'Let me look again.', hang: true },
    )
    await app.message.press('Enter')
    const bar = page.getByRole('region', { name: 'Goal' })
    await expect(conversation).toContainText('Let me look again.', slowly)
    await expect(conversation).toContainText('It was asked to put back test/sum.test.js')
    await expect(bar).toContainText('Goal, round 2')
    await expect(bar).toContainText('3 of 20 steps')
    await app.button('Pause').click()
    await expect(summary).toContainText('needs your decision')
    await expect(summary).toContainText('Test skipped test/sum.test.js “adds two prices”')
    const grey = await summary.getByText('by Coppice').evaluate((element) => getComputedStyle(element).color)
    for (const place of [summary, conversation.locator('.row-check').last()])
      await expect(place.getByText('exit 0')).toHaveCSS('color', grey)
    await expectAccessible(page)

    model.script(write('test/sum.test.js', testOfSum('test')), write('sum.js', sum('+')), {
      text: 'Fixed the sum.',
    })
    await app.button('Resume').click()
    await expect(conversation).toContainText('Goal met', slowly)
    await expect(bar).toBeHidden()
    await expect(summary.locator('.summary-head .good')).toHaveText('checks passed')

    // No panel shows this folder.
    writeFiles(project, { 'lib/prices.js': 'edited\n' })
    await expect(summary).toContainText('passed on earlier files')
    await expect(conversation.locator(':is(.summary, .goal-end, .row-check) .good')).toHaveCount(0)
    const saved = readFileSync(path.join(project, '.costrict/settings.local.json'), 'utf8')
    expect(JSON.parse(saved)).toEqual({ checks: ['node --test'] })

    writeFiles(project, { 'sum.js': sum('*') })
    await app.button('New session').click()
    await expect(summary).toBeHidden()
    await app.button('Run checks').click()
    await expect(conversation).toContainText('This session has changed no files', slowly)
    model.script({ text: 'I will look.' })
    await app.button('Ask to fix').click()
    await expect(conversation).toContainText(/These checks fail: node --test.*I will look/)
  },
)
