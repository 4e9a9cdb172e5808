import { setTimeout as delay } from 'node:timers/promises'
import { expect, test } from '../e2e/app'
import { call, lastResult } from '../support/model-server'
import { commitAll } from '../support/repository'
import { mb, ms, percentile, report } from './figures'
import { memoryOf, typeUntil, watchStalls } from './gauges'

const LINE = 'compiling src/cart/totals.ts with the default options, and nothing to report'

test('output', async ({ project, launch, model }) => {
  commitAll(project)
  const print = (bytes: number) => ({
    calls: [call('Bash', { command: `yes '${LINE}' | head -c ${bytes}`, timeout: 200_000 })],
  })
  model.script(print(100), { text: 'Ready.' }, print(1e9), { text: 'Printed.' })
  const app = await launch({ args: [project, '--trust', '--allowedTools', 'Bash'] })
  await app.send('Print a line')
  await app.conversation.getByText('Ready.').waitFor()
  await typeUntil(app, (keys) => keys === 60)

  const before = await memoryOf(app)
  const longestStall = await watchStalls(app)
  await app.send('Print a gigabyte')
  const start = performance.now()
  const isDone = () => model.requests.length === 4
  let peak = before
  const sample = async () => {
    for (; !isDone(); await delay(250)) peak = Math.max(peak, await memoryOf(app))
  }
  const [keys] = await Promise.all([typeUntil(app, isDone), sample()])
  const seconds = Math.round((performance.now() - start) / 1000)
  const [keyTime, stall] = [percentile(keys, 0.95), await longestStall()]
  expect(lastResult(model.requests[3]!)).toMatch(/\[9999\d{5} characters cut here/)

  const figure = `Key to paint ${ms(keyTime)}, longest stall ${ms(stall)}, over ${seconds} s`
  report(
    'Typing while a command prints 1 GB',
    figure,
    'Responsive: both under 100 ms',
    Math.max(keyTime, stall) < 100,
  )
  report('Memory growth while it prints', mb(peak - before), 'Under 100 MB', peak - before < 100e6)
})
