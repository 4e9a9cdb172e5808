import { ChildProcess } from 'node:child_process'
import { constants, readFileSync, readlinkSync, writeFileSync, writeSync } from 'node:fs'
import files from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'
import path from 'node:path'
import extensions from 'fs-native-extensions'

type Call = (this: any, ...args: any[]) => any

const CHANGES = ['mkdir', 'mkdtemp', 'rm', 'rmdir', 'unlink', 'chmod'] as const
const CHANGES_SECOND = ['rename', 'link', 'symlink'] as const
/** These depend on timers or the machine, so only the first of each kind is sure to come again. */
const UNSTEADY = /coppice\/(processes|swept|snapshots)|slash-tmp|coppice-(sandbox|tmp)\//
/** Dying at one of these leaves the same behind as dying at the next change. */
const ONLY_LOOKS =
  /^git (rev-|ls-|diff|status|log|merge-base|config|worktree|version|for-each|cat-|show|check-)/

const halfOf = (content: string | Buffer) => Buffer.from(content).subarray(0, Buffer.byteLength(content) >> 1)

/** Git's subcommand, or else the program. */
function programOf({ file, args }: { file: string; args: string[] }) {
  const subcommand = args.find((word, at) => at > 0 && !word.startsWith('-') && args[at - 1] !== '-c')
  return file === 'git' ? `git ${subcommand}` : path.basename(file)
}

/**
 * Makes a point of each call that changes a file or starts a process, and dies at the one named `fatal`.
 * A point is named by what it does and by how often that has been done, since calls that run side by side
 * have no fixed order. Gives the list of the points that have been passed.
 */
export async function armSwitch(folder: string, fatal: string | undefined): Promise<string[]> {
  const passed: string[] = []
  const counts = new Map<string, number>()
  const general = (file: unknown) =>
    String(file)
      .replace(`${folder}/`, '')
      .replace(/[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{16,}/g, '*')
      .replace(/(blobs|projects|trial-merges)\/[^/]+/, '$1/*')
      .replace(/^(tmp\/coppice-[a-z]+)[^/]*/, '$1')
      .replace(/.*(coppice-(?:sandbox|tmp))-.*/, '$1/*')
      .replace(/running\/.*/, 'running/*')
      .replace(/slash-tmp\/.*/, 'slash-tmp/*')

  function pass(what: string, lastAct?: () => void) {
    const count = (counts.get(what) ?? 0) + 1
    counts.set(what, count)
    const point = `${what} #${count}`
    if (count === 1 || !UNSTEADY.test(what)) passed.push(point)
    if (point !== fatal) return
    try {
      lastAct?.()
    } finally {
      process.kill(process.pid, 'SIGKILL')
    }
  }
  function before(owner: any, name: string, look: Call) {
    const real: Call = owner[name]
    owner[name] = function (...args: unknown[]) {
      look.apply(this, args)
      return real.apply(this, args)
    }
  }

  const handle = await files.open(process.execPath)
  const handles = Object.getPrototypeOf(handle)
  await handle.close()
  const openedAs = (descriptor: number) => general(readlinkSync(`/proc/self/fd/${descriptor}`))

  for (const name of CHANGES) before(files, name, (file) => pass(`before ${name} ${general(file)}`))
  for (const name of CHANGES_SECOND) before(files, name, (_, to) => pass(`before ${name} ${general(to)}`))
  before(extensions, 'swap', (_, to) => pass(`before rename ${general(to)}`))
  before(files, 'open', (file, flags = 'r') => {
    const writes = typeof flags === 'string' ? flags !== 'r' : flags & (constants.O_WRONLY | constants.O_RDWR)
    if (writes) pass(`before open ${general(file)}`)
  })
  for (const name of ['cp', 'copyFile']) {
    before(files, name, (from, to) =>
      pass(`amid ${name} ${general(to)}`, () => writeFileSync(to, halfOf(readFileSync(from)))),
    )
  }
  for (const name of ['writeFile', 'appendFile']) {
    before(files, name, (file, content, options) => {
      const flag = options?.flag ?? (name === 'appendFile' ? 'a' : 'w')
      pass(`before ${name} ${general(file)}`)
      pass(`amid ${name} ${general(file)}`, () => writeFileSync(file, halfOf(content), { flag }))
    })
    before(handles, name, function (content) {
      pass(`before ${name} ${openedAs(this.fd)}`)
      pass(`amid ${name} ${openedAs(this.fd)}`, () => writeSync(this.fd, halfOf(content)))
    })
  }
  for (const name of ['truncate', 'sync', 'datasync']) {
    before(handles, name, function () {
      pass(`before ${name} ${openedAs(this.fd)}`)
    })
  }

  const processes: any = ChildProcess.prototype
  const spawn: Call = processes.spawn
  processes.spawn = function (options: { file: string; args: string[] }) {
    if (ONLY_LOOKS.test(programOf(options))) return spawn.call(this, options)
    pass(`before starting ${programOf(options)}`)
    const result = spawn.call(this, options)
    pass(`while running ${programOf(options)}`)
    return result
  }
  syncBuiltinESMExports()
  return passed
}
