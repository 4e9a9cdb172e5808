import { call } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('the window says that the agent waits for a job, and continues when it ends', async ({
  app,
  model,
  project,
}) => {
  const command = 'touch lock; until [ -e go ]; do sleep 0.05; done; echo built'
  model.script(
    { calls: [call('Bash', { command, run_in_background: true })] },
    { text: 'I am waiting for the build.' },
    { text: 'The build passed.' },
  )
  await app.send('Build it')
  await app.allow('touch lock')
  const jobs = app.page.getByRole('list', { name: 'Running jobs' })
  await expect(jobs).toContainText('The agent continues when this job ends')
  writeFiles(project, { go: '' })
  await expect(app.conversation).toContainText('The build passed.')
  await expect(jobs).toBeHidden()
})
