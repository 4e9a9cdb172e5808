import { execFile } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import path from 'node:path'
import { promisify } from 'node:util'
import { beforeAll, expect, test } from 'vitest'
import { bareSystem } from '../support/containers'
import { call, results } from '../support/model-server'
import { CHECK, PROJECT, startHost, startLaptop } from '../support/on-host'
import { bash, done } from '../support/steps'
import { png } from '../support/pictures'

const ENTRY = path.resolve('out/main/coppice.js')
const PACKAGED = 'dist/linux-unpacked/resources/bin/coppice'
const LAPTOPS: [string, string[]][] = [
  ['Node', [process.execPath, ENTRY]],
  ['Electron', [createRequire(import.meta.url)('electron'), ENTRY]],
]

let system = ''
beforeAll(async () => void (system = await bareSystem()))

/** After `npm run package`, the packaged app is tried too. */
const packaged: typeof LAPTOPS = existsSync(PACKAGED) ? [['the packaged app', [path.resolve(PACKAGED)]]] : []

test.each([...LAPTOPS, ...packaged])(
  '%s brings a runtime to a bare system without Node, GTK or internet',
  async (_name, [program, ...own]) => {
    const host = await startHost({
      files: PROJECT,
      prepare: `mount --bind ${system} /mnt; mount --rbind /proc /mnt/proc; mount --rbind /dev /mnt/dev
      mount --bind passwd /mnt/etc/passwd; mount -t tmpfs tmpfs /mnt/tmp
      mkdir -p "/mnt$HOME" "/mnt$PWD/tmp"; mount --bind "$HOME" "/mnt$HOME"; mount --bind tmp "/mnt$PWD/tmp"`,
      sshdConfig: ['ForceCommand bwrap --dev-bind /mnt / --chdir "$HOME" sh'],
    })
    expect(await host.run('command -v node; ls /usr/lib/*/ | grep -e libgtk -e libnss3; true')).toBe('')
    const { model, args, where } = await startLaptop(host, { 'a.png': png(2100, 8) })
    model.script(
      {
        calls: [
          call('Grep', { pattern: 'wrong' }),
          call('Edit', { file_path: 'new.txt', old_string: '', new_string: 'x' }),
        ],
      },
      bash('echo right > value.txt; git init -q; git status --short; env | grep -e ^LD_ -e ELECTRON; true'),
      done,
    )
    const env = { ...where.env, ELECTRON_RUN_AS_NODE: '1' }
    const print = (...more: string[]) => {
      const running = promisify(execFile)(program!, [...own, ...args, ...more], { ...where, env })
      running.child.stdin?.end()
      return running
    }

    const { stderr } = await print(
      'Fix it',
      '--until',
      CHECK,
      '--image',
      'a.png',
      '--dangerously-skip-permissions',
    )
    expect(stderr).toMatch(/Uploading Node\.js[^]*Uploading Coppice[^]*Verdict: passed/)
    const [found, , printed] = results(model.requests[2]!)
    expect(found).toContain('value.txt')
    expect(printed).toContain('?? new.txt')
    expect(printed).not.toMatch(/LD_|ELECTRON/)

    const addOns = `require('fs-native-extensions'); require('@lydell/node-pty').spawn('tty', []).onData(console.log)`
    const script = `cd .local/share/coppice/engines/engine-*; ELECTRON_RUN_AS_NODE=1 ../runtime-*/node -e "${addOns}"`
    expect(await host.run(script)).toContain('/dev/pts/')
    expect((await print('-c', '/undo')).stderr).not.toContain('Uploading')
    expect(readFileSync(`${host.home}/project/value.txt`, 'utf8')).toBe('wrong\n')
  },
)
