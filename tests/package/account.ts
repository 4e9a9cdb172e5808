import { execFile, execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { promisify } from 'node:util'
import { sendSignal } from '../../src/main/system/process/process-family'
import { test as base, expect, processesIn } from '../e2e/app'

export const MINIMAL_PATH = '/usr/bin:/bin'

export const asRoot = (program: string, ...args: string[]) =>
  execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' }).trim()

/** An ordinary user who exists for one test. */
export class Account {
  readonly name = `coppice-test-${randomBytes(3).toString('hex')}`
  readonly home = path.join('/home', this.name)
  readonly ids: { uid: number; gid: number }

  constructor() {
    asRoot('useradd', '--create-home', '--home-dir', this.home, '--shell', '/bin/bash', this.name)
    this.ids = { uid: Number(asRoot('id', '-u', this.name)), gid: Number(asRoot('id', '-g', this.name)) }
  }

  /** Gives the user what the test has written in their home. */
  own() {
    asRoot('chown', '-R', `${this.name}:`, this.home)
  }

  run([program, ...args]: string[], env: Record<string, string | undefined>, cwd = this.home) {
    const running = promisify(execFile)(program!, args, { ...this.ids, env, cwd, maxBuffer: 2 ** 26 })
    running.child.stdin?.end()
    return running
  }

  /** Only the test has started anything under this user. */
  get pids(): number[] {
    const rows = asRoot('ps', '-A', '-o', 'pid=,uid=,state=').split('\n')
    return rows.flatMap((row) => {
      const [pid, uid, state] = row.trim().split(/ +/)
      return Number(uid) === this.ids.uid && state !== 'Z' ? Number(pid) : []
    })
  }

  async remove() {
    for (const pid of this.pids) sendSignal(pid, 'SIGKILL')
    await expect.poll(() => this.pids).toEqual([])
    asRoot('userdel', '--remove', this.name)
  }
}

export const test = base.extend<{ account: Account }>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  account: async ({}, provide) => {
    const account = new Account()
    await provide(account)
    await account.remove()
  },
  home: ({ account }, provide) => provide(account.home),
  environment: ({ environment }, provide) => provide({ ...environment, PATH: MINIMAL_PATH }),
})

export function openTabs({ home }: Account): string[] {
  try {
    const { tabs } = JSON.parse(readFileSync(path.join(home, '.costrict/coppice/window.json'), 'utf8'))
    return tabs.map((tab: { root: string }) => tab.root)
  } catch {
    return []
  }
}

/** `coppice .` must leave a window that shows the folder, and SIGTERM must then end all of it. */
export async function expectWindow(account: Account, env: Record<string, string>, project: string) {
  const { stderr } = await account.run(['coppice', '.'], env, project)
  const xdotool = async (...args: string[]) =>
    (await account.run(['xdotool', 'search', '--onlyvisible', '--name', '^Coppice$', ...args], env)).stdout
  await expect.poll(() => openTabs(account)).toEqual([project])
  await expect(() => xdotool()).toPass({ timeout: 30_000 })
  const pid = Number(await xdotool('getwindowpid'))
  expect(account.pids).toContain(pid)
  expect(processesIn(account.home).join()).not.toContain('--no-sandbox')
  // Only a page that has loaded can close its tab.
  await expect(async () => {
    await xdotool('windowfocus', '--sync')
    await account.run(['xdotool', 'key', 'ctrl+w'], env)
    expect(openTabs(account)).toEqual([])
  }).toPass({ timeout: 30_000 })
  process.kill(pid, 'SIGTERM')
  await expect.poll(() => account.pids).toEqual([])
  return stderr
}
