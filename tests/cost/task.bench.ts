import { afterAll, expect, test } from 'vitest'
import { playTask, ROUTES } from './task'

const rows: string[] = []
const count = (value: number) => Math.round(value).toLocaleString('en-US')

test.for(ROUTES)('100 steps on $protocol with $model', async (route) => {
  const { sent, billed, least, ratio, firstBytes } = await playTask(route, 5)
  const figures = [count(sent), count(billed), count(least), ratio.toFixed(3), `${count(firstBytes)} bytes`]
  rows.push(`| ${route.protocol} | ${route.model} | ${figures.join(' | ')} |`)
  expect(ratio).toBeLessThanOrEqual(1.15)
})

afterAll(() => {
  const head = ['Protocol', 'Model', 'Sent', 'Billed', 'Least', 'Ratio', 'First request']
  process.stdout.write(
    ['', `| ${head.join(' | ')} |`, `|${' --- |'.repeat(head.length)}`, ...rows, '\n'].join('\n'),
  )
})
