import { expect, test } from 'vitest'
import { makeWorld } from '../../support/engine'
import { startScratchRuns } from '../../support/scratch-runs'
test('x', async () => {
  const world = await makeWorld({ 'a.txt': 'one' })
  const { check } = await startScratchRuns(world)
  console.log(await check('pwd; cat a.txt; echo x > b; ls'), await check('ls; exit 3'))
})
