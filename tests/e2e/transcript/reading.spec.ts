import { fenced } from '#contract/fenced'
import { call, type ChatRequest, messageText } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { bash, done } from '../../support/steps'
import { expect, test } from '../app'

test('the conversation reads plainly, and a search finds all that it shows', async ({
  launch,
  model,
  project,
}) => {
  writeFiles(project, {
    'cart.js': Array.from({ length: 9 }, (_, line) => `const line${line} = 1\n`).join(''),
  })
  const app = await launch({ args: [project, '--trust', '--allowedTools', 'Bash(seq *)'] })
  const { page, conversation } = app

  await test.step('a quoted terminal has no fences, and a file that is read in parts is one file', async () => {
    const reads = [1, 4, 7].map((offset) => call('Read', { file_path: 'cart.js', offset, limit: 3 }))
    model.script({ calls: reads }, bash('seq 7000 7200'), {
      text: `The **total** is [wrong](https://example.com).\n\n${'Line\n\n'.repeat(60)}End.`,
    })
    await app.send(`Why?\n\n${fenced('terminal', '$ npm test\n1 failed')}`)
    await expect(conversation).toContainText('End.')
    await conversation.press('Home')
    await expect(conversation).toContainText('read 1 file')
    await expect(conversation.getByRole('figure', { name: 'Terminal' })).toContainText('1 failed')
    await expect(conversation).not.toContainText('```')
  })

  await test.step('the first diff has its marks before it can be allowed', async () => {
    await page.evaluate(() =>
      new MutationObserver(() => {
        const isLive = document.querySelector('[aria-keyshortcuts="1"][aria-disabled=false]')
        if (isLive) document.body.dataset.marks ??= `${document.querySelector('.line-insert') !== null}`
      }).observe(document.body, { subtree: true, attributes: true, childList: true }),
    )
    model.script(
      { calls: [call('Edit', { file_path: 'cart.js', old_string: 'line7 = 1', new_string: 'line7 = 2' })] },
      done,
    )
    await app.send('Fix it')
    await expect(page.locator('body')).toHaveAttribute('data-marks', 'true', { timeout: 20_000 })
    await app.allow('cart.js')
    await expect(conversation).toContainText('Done.')
  })

  await test.step('each subagent’s question names its task, and a failure gives its reason', async () => {
    const tasks = ['Check the totals', 'Check the taxes']
    const ask = (request: ChatRequest) => bash(`touch ${messageText(request.messages.at(-1)!).slice(-5)}`)
    const refuse = { status: 400, body: { error: { message: 'This model takes no tools.' } } }
    const calls = tasks.map((task) => call('Agent', { description: task, prompt: task }))
    model.script({ calls }, ask, ask, refuse, refuse, { text: 'Both failed.' })
    await app.send('Delegate')
    await expect(app.permission).toContainText('1 more waiting')
    const first = /Its task: (Check the \w+?s)/.exec((await app.permission.textContent())!)![1]
    await app.allow(`Its task: ${first}`)
    await app.allow(`Its task: ${tasks.find((task) => task !== first)}`)
    await expect(conversation).toContainText('Both failed.')
    await expect(conversation.getByText(/This model takes no tools/)).toHaveCount(2)
  })

  await test.step('a phrase is found across bold text, in folded output and in a waiting plan', async () => {
    model.script({
      calls: [call('CallTool', { name: 'ExitPlanMode', input: { plan: '1. Round the **net** price' } })],
    })
    await app.send('/plan Round it')
    await expect(app.button('Approve')).toBeVisible()
    await app.button('Edit').click()
    await page.getByRole('textbox', { name: 'Text of the plan' }).fill('1. Round the **gross** price')
    await page.locator('.plan-switch').click()
    await page.keyboard.press('ControlOrMeta+f')
    const marked = () =>
      page.evaluate(() => {
        const [range] = (CSS.highlights.get('found-current') ?? []) as Iterable<Range>
        const { x = 0, y = 0 } = range?.getBoundingClientRect() ?? {}
        return (
          document.elementFromPoint(x + 2, y + 4)?.contains(range?.startContainer ?? null) && String(range)
        )
      })
    for (const query of ['total is wrong', '7010', 'line4 = 1', 'the gross price']) {
      await page.getByRole('search').getByRole('textbox').fill(query)
      await expect.poll(marked).toBe(query)
      await expect(page.getByRole('search')).toContainText('1 of 1')
    }
  })
})
