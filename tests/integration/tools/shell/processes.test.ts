import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { build } from 'vite'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import {
  identify,
  isAlive,
  processIdentitySchema,
} from '../../../../src/main/system/process/process-identity'
import { Processes } from '../../../../src/main/system/process/processes'
import { scratchFolder } from '../../../support/folder'
import { makeFolder, removeFolder } from '../../../support/scratch'
import { isRunning, pidIn, shellTools, until } from '../../../support/shell-tools'

const SAMPLE = readFileSync('tests/samples/processes-v1.json', 'utf8')
const built = makeFolder()

beforeAll(async () => {
  await build({
    configFile: false,
    logLevel: 'silent',
    ssr: { noExternal: true },
    build: {
      ssr: 'tests/support/command-host.ts',
      outDir: built,
      rollupOptions: { output: { entryFileNames: 'host.mjs' } },
    },
  })
})
afterAll(() => removeFolder(built))

function start(file: string, args: string[], cwd?: string) {
  const child = spawn(file, args, { cwd, detached: true, stdio: ['pipe', 'ignore', 'inherit'] })
  const exited = once(child, 'exit')
  const kill = async () => {
    child.kill('SIGKILL')
    await exited
  }
  onTestFinished(kill)
  return { pid: child.pid!, kill }
}

/** Another instance of the app, running a command that writes a pid to the file `pid`. */
async function otherApp(records: string, command: string) {
  const cwd = scratchFolder()
  onTestFinished(() => new Processes(records).endOrphans())
  const { kill } = start(process.execPath, [path.join(built, 'host.mjs'), records, command], cwd)
  return { kill, pid: await pidIn(path.join(cwd, 'pid')) }
}

const recordsIn = (folder: string) => readdirSync(folder).filter((name) => name.endsWith('.json'))

describe('identity', () => {
  test('a process is known by its pid and start time', async () => {
    const { pid, kill } = start('sleep', ['600'])
    const identity = processIdentitySchema.parse(await identify(pid))
    expect(await isAlive(identity)).toBe(true)
    expect(await isAlive({ pid, started: 'earlier' })).toBe(false)
    await kill()
    expect(await identify(pid)).toBeNull()
  })

  test('a zombie counts as gone', async () => {
    const cwd = scratchFolder()
    start('bash', ['-c', 'sleep 600 & echo $! >pid; exec sleep 600'], cwd)
    const pid = await pidIn(path.join(cwd, 'pid'))
    process.kill(pid, 'SIGKILL')
    await until(async () => !(await isRunning(pid)))
  })

  test('a name with spaces and brackets does not mislead', async () => {
    const cwd = scratchFolder()
    const script = `process.title = 'a) Z (b'; fs.writeFileSync('pid', String(process.pid)); process.stdin.resume()`
    start(process.execPath, ['-e', script], cwd)
    expect(await isRunning(await pidIn(path.join(cwd, 'pid')))).toBe(true)
  })
})

describe('closing', () => {
  test("a session ends all of its own processes and none of another's", async () => {
    const one = shellTools()
    const other = shellTools({ processes: one.processes })
    const foreground = one.bash('echo $$ >a; sleep 600')
    await Promise.all([
      one.background('echo $$ >b; sleep 600'),
      one.bash('sleep 600 & echo $! >c'),
      other.background('echo $$ >pid; sleep 600'),
    ])
    const pids = await Promise.all(['a', 'b', 'c'].map(one.pid))
    await one.jobs.close()
    expect(await Promise.all(pids.map(isRunning))).toEqual([false, false, false])
    expect(await foreground).toMatchObject({ status: 'cancelled' })
    expect(await isRunning(await other.pid())).toBe(true)
    await expect(one.bash('true')).rejects.toThrow('session is closed')
  })

  test('a command that is just starting is ended too', async () => {
    const { jobs, root } = shellTools()
    const starting = jobs.start('sleep 600', root)
    await jobs.close()
    expect((await starting).job.status).toBe('stopped')
  })

  test('quitting ends everything and removes the record', async () => {
    const { background, bash, processes, records, pid } = shellTools()
    await background('echo $$ >pid; sleep 600')
    expect(recordsIn(records)).toHaveLength(1)
    await processes.close()
    expect(await isRunning(await pid())).toBe(false)
    expect(readdirSync(records)).toEqual([])
    await expect(bash('true')).rejects.toThrow('closing')
  })

  test('commands run although the record cannot be written', async () => {
    const processes = new Processes(path.join(scratchFolder({ file: '' }), 'file', 'records'))
    expect(await shellTools({ processes }).output('echo ran')).toBe('ran')
    await processes.endOrphans()
  })
})

describe('after a crash', () => {
  test.for([
    ['a running command', 'sleep 600 & echo $! >pid; wait'],
    ['a child that ignores TERM and whose shell has gone', `trap '' TERM; sleep 600 & echo $! >pid`],
    ...(process.platform === 'linux' ? [['a daemon', `setsid -f sh -c 'echo $$ >pid; exec sleep 600'`]] : []),
  ])('the next start ends %s, but not while its app lives', async ([, command = '']) => {
    const records = scratchFolder()
    const { pid, kill } = await otherApp(records, command)
    await new Processes(records).endOrphans()
    await kill()
    expect(await isRunning(pid)).toBe(true)

    await new Processes(records).endOrphans()
    expect(await isRunning(pid)).toBe(false)
    expect(recordsIn(records)).toEqual([])
  })

  test('a command that cleared its environment is found through the record', async () => {
    const records = scratchFolder()
    const { pid, kill } = await otherApp(records, 'echo $$ >pid; exec env -i sleep 600')
    await until(() =>
      readFileSync(path.join(records, recordsIn(records)[0]!), 'utf8').includes(`"pid":${pid},`),
    )
    await kill()
    await new Processes(records).endOrphans()
    expect(await isRunning(pid)).toBe(false)
  })

  test('a live instance is spared even if an abandoned command started it', async () => {
    const records = scratchFolder()
    const host = `'${process.execPath}' '${path.join(built, 'host.mjs')}' '${records}'`
    const { pid, kill } = await otherApp(records, `${host} 'echo $PPID >pid; sleep 600'; true`)
    onTestFinished(async () => {
      process.kill(pid, 'SIGKILL')
      await until(async () => !(await isRunning(pid)))
    })
    await kill()
    await new Processes(records).endOrphans()
    expect(await isRunning(pid)).toBe(true)
  })

  test('a version 1 record ends the process that it names, and spares a reused pid', async () => {
    // Both are orphans, and of an app whose own record is kept elsewhere.
    const orphan = async () => {
      const app = await otherApp(scratchFolder(), 'echo $$ >pid; exec sleep 600')
      await app.kill()
      return app
    }
    const [named, stranger] = await Promise.all([orphan(), orphan()])
    const sample = JSON.parse(SAMPLE)
    const processes = [await identify(named.pid), { ...sample.processes[0], pid: stranger.pid }]
    const records = scratchFolder({ 'a.json': SAMPLE, 'b.json': JSON.stringify({ ...sample, processes }) })
    await new Processes(records).endOrphans()
    expect(await isRunning(named.pid)).toBe(false)
    expect(await isRunning(stranger.pid)).toBe(true)
    expect(recordsIn(records)).toEqual([])
  })

  test('damaged and newer records are left alone', async () => {
    const records = scratchFolder({ 'torn.json': SAMPLE.slice(0, 40), 'newer.json': '{"version":2}' })
    await new Processes(records).endOrphans()
    expect(recordsIn(records)).toHaveLength(2)
  })
})
