import { call } from '../../support/model-server'
import { writeFiles } from '../../support/scratch'
import { expect, test } from '../app'

test('deleting what cannot be kept asks first, and the loss is shown at once', async ({
  launch,
  model,
  project,
  home,
}, testInfo) => {
  const limits = { version: 1, quotaBytes: 10 * 2 ** 20, expiryDays: 30 }
  writeFiles(home, { '.costrict/coppice/store.json': JSON.stringify(limits) })
  writeFiles(project, { 'video.mp4': Buffer.alloc(11 * 2 ** 20) })
  const app = await launch()
  await app.trust()
  const bash = (command: string) => ({ calls: [call('Bash', { command })] })
  model.script(bash('rm video.mp4'), bash('touch next'))
  await app.send('Tidy up')
  await expect(app.permission).toContainText('This cannot be undone')
  await app.page.screenshot({ path: testInfo.outputPath('question.png') })
  await app.button('Allow once').click()

  await expect(app.permission).toContainText('touch next')
  await expect(app.page.getByRole('log')).toContainText('video.mp4 was too large to keep')
  await app.page.screenshot({ path: testInfo.outputPath('loss.png') })
})
