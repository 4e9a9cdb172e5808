import { expect, test } from 'vitest'
import { CHECK, claim, setValue, startChecked } from '../../support/goals'
import { call } from '../../support/model-server'

test('an export has the goal, the runs of checks, each verdict in its turn, and the findings', async () => {
  const { model, start, session, commands } = await startChecked()
  const finding = { path: 'value.txt', line: 1, severity: 'low', text: 'A guess.\n# No heading' }
  model.script(claim, setValue('right'), claim)
  await start()
  await session.idle()
  model.script(setValue('other'), claim)
  await session.send('Try another')
  await session.idle()
  model.script({ calls: [call('ReportFindings', { findings: [finding] })] }, claim)
  await commands['review.run']({ ...session.at, scopes: [{ kind: 'session' }], focus: '' })

  let { text } = await commands['history.markdown'](session.at)
  for (const part of [
    `**Goal:** \`${CHECK}\` must pass.`,
    `### Coppice ran \`${CHECK}\` (failed with exit code 1)`,
    'expected right, got wrong',
    'sent the agent back',
    '**Goal met**',
    '**Passed** on the final files.',
    '> Try another',
    '`value.txt:1` (low)\n\n> A guess.\n> # No heading',
    '**Not proved**',
  ]) {
    expect(text).toContain(part)
    text = text.slice(text.indexOf(part))
  }
})
