import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { Processes } from '../../../src/main/system/process/processes'
import type { Job } from '../../../src/main/workspace/jobs/job'
import { hasBubblewrap, sandboxed, skipReason } from '../../support/sandbox'
import { gate, until } from '../../support/shell-tools'

/** Pids differ inside, so a sandbox's processes are known by the workspace in their environment. */
function processesOf(root: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`OF_TEST=${root}`)
    } catch {
      return false
    }
  })
}

const shows = (job: Job, text: string) => until(() => job.output.latest.includes(text))

describe.skipIf(!hasBubblewrap).for([
  ['no network', 'offline'],
  ["the machine's network", 'network'],
  ['allowed domains', { allows: () => false }],
] as const)(`sandboxed jobs with %s${skipReason}`, ([, network]) => {
  function session() {
    const all = sandboxed()
    const start = (command: string) => all.start(command, { network }, { OF_TEST: all.root })
    return { ...all, start, left: () => processesOf(all.root) }
  }

  test('a command gives its outputs in order and its exit code, and leaves nothing', async () => {
    const { start, left } = session()
    const { job } = await start('echo 1; echo 2 >/dev/stderr; echo 3 & wait; cat; exit 3')
    await job.returned
    expect(await job.output.read()).toBe('1\n2\n3\n')
    expect(job.summary).toMatchObject({ status: 'exited', exitCode: 3 })
    expect(left()).toEqual([])
  })

  test('a child that outlives the shell keeps the job running until it ends', async () => {
    const { start, at, left } = session()
    const { job } = await start(`(${gate()}; echo survived) & echo started`)
    await job.returned
    expect([job.status, job.exit?.code]).toEqual(['running', 0])
    writeFileSync(at('gate'), '')
    await job.finished
    expect(await job.output.read()).toBe('started\nsurvived\n')
    expect(left()).toEqual([])
  })

  test('a silent daemon is a job that can be stopped', async () => {
    const { start, left } = session()
    const { job } = await start('setsid env -i OF_TEST=$OF_TEST sleep 600 >/dev/null 2>&1 &')
    await job.returned
    expect(job.status).toBe('running')
    await job.stop()
    expect(left()).toEqual([])
  })

  test('TERM comes first and KILL takes the rest', async () => {
    const { start, left } = session()
    const stubborn = `(trap '' TERM; echo ready; exec setsid sleep 600) &`
    const { job } = await start(`trap 'sleep 0.05; echo tidied; exit' TERM; ${stubborn} wait`)
    await shows(job, 'ready')
    await job.stop()
    expect(await job.output.read()).toBe('ready\ntidied\n')
    expect(left()).toEqual([])
  })

  test('the next start ends what a dead app left', async () => {
    const { start, left, storage } = session()
    const { job } = await start('setsid -f sleep 600')
    // With its shell gone, nothing of the job descends from this process, which the sweep would spare.
    await job.returned
    expect(left()).not.toEqual([])
    const folder = storage.own('processes')
    const [name = ''] = readdirSync(folder).filter((one) => one.endsWith('.json'))
    const record = JSON.parse(readFileSync(`${folder}/${name}`, 'utf8'))
    const owner = { ...record.owner, started: 'earlier' }
    writeFileSync(`${folder}/dead.json`, JSON.stringify({ ...record, owner, processes: [] }))
    await new Processes(folder).endOrphans()
    expect(left()).toEqual([])
  })
})

test.skipIf(!hasBubblewrap)(`killing another job by its pid points to TaskStop${skipReason}`, async () => {
  expect((await sandboxed().run('kill 999')).explanation).toContain('TaskStop')
})
