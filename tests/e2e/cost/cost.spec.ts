import { expect, test } from '../app'

function priced(cost: number | undefined) {
  const details = { cached_tokens: 1_840_000, cache_write_tokens: 96_000 }
  const usage = { prompt_tokens: 1_940_200, completion_tokens: 21_300, prompt_tokens_details: details, cost }
  return { chunks: [{ choices: [{ index: 0, delta: { content: 'Done.' }, finish_reason: 'stop' }], usage }] }
}

test('the status bar and /cost show what was spent, and which prices are unknown', async ({ app, model }) => {
  const dialog = app.page.getByRole('dialog', { name: 'Cost' })
  const scope = (name: string) => dialog.getByRole('region', { name })
  model.script(priced(1.25), priced(undefined))
  await app.send('Fix the total')
  await app.button('$1.25').click()
  await expect(scope('This session').getByRole('row').last()).toHaveText(
    /test-model.*4\.2K.*1\.8M.*96K.*21\.3K.*\$1\.25/,
  )
  await app.page.keyboard.press('Escape')

  await app.button('New session').click()
  await expect(app.conversation).not.toContainText('Done.')
  await app.send('/model other-model')
  await app.send('Explain it')
  await expect(app.conversation).toContainText('Done.')
  await app.send('/cost')
  await expect(scope('This session')).toContainText('Price unknown')
  await expect(scope('Today').getByRole('row').last()).toHaveText(/Total.*\$1\.25\+/)
  await app.button('Open Settings').click()
  await expect(app.page.getByRole('dialog', { name: 'Settings' })).toBeVisible()
})
