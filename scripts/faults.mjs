import { mkdtempSync, rmSync } from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { parseArgs } from 'node:util'
import { runnerImport } from 'vite'

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    points: { type: 'string', default: '200' },
    only: { type: 'string', default: '' },
  },
})
const wanted = Number(values.points)
if (!(wanted >= 1)) throw new Error('--points takes a number of at least 1.')
if (process.platform !== 'linux') throw new Error('The fault harness reads /proc, so it needs Linux.')

const { buildHosts, drawPoints, killAt } = (await runnerImport('./tests/faults/harness.ts')).module
const nameOf = ({ scenario, point }) => `${scenario}: ${point}`
const built = mkdtempSync(path.join(os.tmpdir(), 'coppice-faults-'))
const counts = { started: 0, killed: 0, faults: 0, missed: 0 }

async function work(waiting) {
  while (counts.started - counts.missed < wanted && waiting.length > 0) {
    counts.started++
    const point = waiting.shift()
    const { isReached, fault } = await killAt(built, point)
    counts[isReached ? 'killed' : 'missed']++
    if (fault) counts.faults++
    console.log(`${fault ? 'FAULT' : isReached ? 'ok' : 'not reached'}  ${nameOf(point)}`)
    if (fault) console.log(fault.replace(/^/gm, '    '))
  }
}

try {
  await buildHosts(built)
  const all = await drawPoints(built, values.seed)
  const waiting = all.filter((point) => new RegExp(values.only).test(nameOf(point)))
  await Promise.all([work(waiting), work(waiting)])
  const { killed, faults, missed } = counts
  console.log(
    `Seed ${values.seed}: killed at ${killed} of ${all.length} points, ${faults} faults, ${missed} not reached`,
  )
  process.exitCode = faults > 0 || killed === 0 ? 1 : 0
} finally {
  rmSync(built, { recursive: true, force: true })
}
