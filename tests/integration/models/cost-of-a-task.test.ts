import { expect, test } from 'vitest'
import { playTask, ROUTES } from '../../cost/task'

test.for(ROUTES)('a task on $protocol with $model keeps the cache, and starts small', async (route) => {
  const { ratio, firstBytes, bills, counted } = await playTask(route, 2, true)
  expect(ratio).toBeLessThanOrEqual(1.15)
  expect(firstBytes).toBeLessThan(14 * 1024)
  // The server caches in steps of 128 tokens, so a larger loss means that something earlier has changed.
  const lost = bills.slice(1).map(({ cached }, at) => bills[at]!.input - cached)
  expect(Math.max(...lost)).toBeLessThan(128)

  const total = (field: 'input' | 'cached' | 'written') => bills.reduce((sum, bill) => sum + bill[field], 0)
  expect({ written: 0, ...counted.usage }).toMatchObject({
    input: total('input'),
    cached: total('cached'),
    written: total('written'),
  })
})
