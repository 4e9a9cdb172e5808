import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { createRequire } from 'node:module'
import type { AddressInfo } from 'node:net'
import path from 'node:path'
import { APP_FOLDER, expect } from '../e2e/app'
import { registryAccess } from '../support/registry'
import { commitAll, git } from '../support/repository'
import { type Account, asRoot, expectWindow, MINIMAL_PATH, test } from './account'
import { printMainJob } from './main-job'

const require = createRequire(import.meta.url)

/** Stands in for Electron's download site. It serves the runtime of this checkout once it is `open`. */
async function startMirror({ home }: Account) {
  const file = path.join(home, 'electron.zip')
  execFileSync('zip', ['-0qr', file, '.'], { cwd: path.dirname(require('electron')) })
  const zip = readFileSync(file)
  const name = /electron-v[^/]+\.zip$/
  let sums = ''
  const state = { open: false }
  const server = createServer(({ url = '' }, response) => {
    if (!state.open) return void response.writeHead(404).end()
    if (name.test(url)) sums = `${createHash('sha256').update(zip).digest('hex')} *${name.exec(url)![0]}\n`
    response.end(name.test(url) ? zip : sums)
  }).unref()
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const ELECTRON_MIRROR = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`
  return { state, variables: { ELECTRON_MIRROR, electron_use_remote_checksums: '1' } }
}

const SOURCES = {
  'npm pack': ({ home }: Account) => {
    asRoot('npm', 'pack', APP_FOLDER, '--pack-destination', home)
    return path.join(
      home,
      readdirSync(home).find((name) => name.endsWith('.tgz'))!,
    )
  },
  // A copy, so that what is not committed yet is tested too.
  'a git URL': ({ home }: Account) => {
    const copy = path.join(home, 'source')
    for (const name of git(
      APP_FOLDER,
      '-c',
      'safe.directory=*',
      'ls-files',
      '-zco',
      '--exclude-standard',
    ).split('\0')) {
      const file = path.join(APP_FOLDER, name)
      if (name && existsSync(file)) cpSync(file, path.join(copy, name))
    }
    commitAll(copy)
    return `git+file://${copy}`
  },
}

for (const [source, make] of Object.entries(SOURCES)) {
  test(`installed from ${source}, it does the main job and opens the window`, async ({
    account,
    environment,
    project,
    model,
  }) => {
    const prefix = path.join(account.home, '.local')
    const mirror = await startMirror(account)
    const PATH = [path.join(prefix, 'bin'), path.dirname(process.execPath), MINIMAL_PATH].join(':')
    const env = { ...environment, ...mirror.variables, PATH }
    const address = make(account)
    account.own()
    await account.run(['npm', 'install', '--global', '--no-audit', '--loglevel=error', address], {
      ...env,
      ...registryAccess(),
      npm_config_prefix: prefix,
    })

    await printMainJob(account, env, project, model)
    await expect(account.run(['coppice', '.'], env, project)).rejects.toThrow(/set ELECTRON_MIRROR/)
    mirror.state.open = true
    expect(await expectWindow(account, env, project)).toContain('Using Electron')
  })
}
