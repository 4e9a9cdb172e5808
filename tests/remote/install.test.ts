import { randomBytes } from 'node:crypto'
import { existsSync, readdirSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { readEngineFiles } from '../../src/main/remote/install/engine-files'
import { Installer, type UploadProgress } from '../../src/main/remote/install/installer'
import { scratchFolder } from '../support/folder'
import { openShell, startHost } from '../support/on-host'
import type { Sshd } from '../support/sshd'

const ENGINES = '.local/share/coppice/engines'

/** A small app whose command prints its version. */
function makeApp(version: string, files: Record<string, string | Buffer> = {}): string {
  return scratchFolder({
    'package.json': '{}',
    'out/main/coppice.js': `console.log('${version}')`,
    'out/main/filler': randomBytes(2_000_000),
    ...files,
  })
}

async function install(host: Sshd, app: string) {
  const progress: UploadProgress[] = []
  const shell = await openShell(host)
  const { command } = await new Installer((one) => progress.push(one), app).prepare(shell)
  const { output } = await shell.run(command)
  const folder = /\/.*\/engine-\w+/.exec(command.split(' ').slice(2).join(' '))![0]
  return { version: output.trim(), progress, command, folder, name: path.basename(folder) }
}

const listInstalled = (host: Sshd) =>
  readdirSync(`${host.home}/${ENGINES}`)
    .filter((name) => name !== '.can-run')
    .sort()

/** Puts a program first on the host's PATH. */
const addProgram = (host: Sshd, name: string, script: string) =>
  host.run(`cd ${host.server}/bin; cat >${name} <<'END'\n#!/bin/sh\n${script}\nEND\nchmod +x ${name}`)

test('each version is uploaded once, beside the others, and a damaged one is replaced', async () => {
  const host = await startHost()
  const [one, two] = [makeApp('one'), makeApp('two')]
  const first = await install(host, one)
  expect(first.progress.at(0)).toMatchObject({ kind: 'engine', sentBytes: 0 })
  expect(first.progress.at(-1)!.sentBytes).toBe(first.progress[0]!.totalBytes)
  const second = await install(host, two)
  expect([first.version, second.version]).toEqual(['one', 'two'])
  expect(await install(host, one)).toMatchObject({ version: 'one', progress: [] })

  await host.run(`echo 'console.log("stale")' >${first.folder}/out/main/coppice.js`)
  expect((await install(host, one)).version).toBe('one')
  expect(listInstalled(host)).toEqual([first.name, second.name].sort())
})

test('an old version goes, unless it runs, was used lately, or another host shares it', async () => {
  const host = await startHost()
  const [idle, running, recent, shared] = await Promise.all(
    ['idle', 'running', 'recent', 'shared'].map((version) => install(host, makeApp(version))),
  )
  await host.run(`cd ${ENGINES}; mkdir .part-cut mine; touch ${shared!.name}/.used-elsewhere
    touch -d '2 days ago' .part-cut mine ${[idle, running, shared].map((one) => `${one!.name}/.used-*`).join(' ')}
    setsid tail -f ${running!.folder}/package.json >/dev/null 2>&1 </dev/null &`)
  const latest = await install(host, makeApp('latest'))
  expect(listInstalled(host)).toEqual(
    [running, recent, shared, latest, { name: 'mine' }].map((one) => one!.name).sort(),
  )
})

test('a cut upload leaves nothing behind, and the next attempt works', async () => {
  const host = await startHost()
  const app = makeApp('one')
  host.wire.cutAt = 1_000_000
  await expect(install(host, app)).rejects.toMatchObject({ canRetry: true })
  await expect.poll(() => listInstalled(host), { timeout: 30_000 }).toEqual([])
  expect((await install(host, app)).version).toBe('one')
})

test('files that arrive changed are not installed', async () => {
  const host = await startHost()
  await addProgram(host, 'tar', '/bin/tar "$@" && echo >>engine-$(ls | cut -c8-)/out/main/coppice.js')
  await expect(install(host, makeApp('one'))).rejects.toThrow('do not match their hashes')
  expect(listInstalled(host)).toEqual([])
})

test('several installs at once end with one folder', async () => {
  const host = await startHost()
  host.wire.delayMs = 50
  const app = makeApp('one')
  const all = await Promise.all([1, 2, 3, 4].map(() => install(host, app)))
  expect(all.map(({ version }) => version)).toEqual(['one', 'one', 'one', 'one'])
  expect(listInstalled(host)).toEqual([all[0]!.name])
  expect(readdirSync(all[0]!.folder).filter((name) => name.startsWith('engine-'))).toEqual([])
})

test('a full disk is named, nothing is left on it, and the rest of the upload is not run', async () => {
  const host = await startHost({ prepare: 'mount -t tmpfs -o size=1m tmpfs $HOME' })
  await expect(install(host, makeApp('one'))).rejects.toMatchObject({
    canRetry: false,
    message: expect.stringMatching(/is full\. Free at least 3 MB/),
  })
  expect(await host.run('find . -type f')).toBe(`./${ENGINES}/.can-run\n`)
})

test('a home that is mounted noexec gives way to /var/tmp, but not to a folder of someone else’s', async () => {
  const noexec = 'mount -t tmpfs -o noexec tmpfs $HOME'
  const { folder, version } = await install(await startHost({ prepare: noexec }), makeApp('one'))
  expect([path.dirname(folder), version]).toEqual(['/var/tmp/coppice-engines-4242', 'one'])

  const taken = await startHost({ prepare: `${noexec}; ln -s /var/tmp ${path.dirname(folder)}` })
  await expect(install(taken, makeApp('one'))).rejects.toThrow('mounted noexec')
})

test('a data folder with spaces, quotes and Chinese works', async () => {
  const data = `it's 我的 $data`
  const host = await startHost({
    shell: '/bin/bash',
    files: { '.bashrc': `export XDG_DATA_HOME=~/"it's 我的 \\$data"\n` },
  })
  expect((await install(host, makeApp('one'))).version).toBe('one')
  expect(existsSync(`${host.home}/${data}/coppice/engines`)).toBe(true)
})

test('a Node from a version manager is used where the one on PATH is too old', async () => {
  const host = await startHost({ shell: '/bin/bash', files: { '.bashrc': 'PATH=~/old:$PATH\n' } })
  const old = `${host.server}/bin/node -e "Object.defineProperty(process.versions, 'node', { value: '20.18.3' }); $2"`
  await host.write({ 'old/node': `#!/bin/sh\n${old}\n`, 'old/nodejs': `#!/bin/sh\n${old}\n` })
  await host.run(
    `chmod +x old/*; bin=.nvm/versions/node/v22.0.0/bin; mkdir -p $bin; cp ${host.server}/bin/node $bin`,
  )
  const { command, progress } = await install(host, makeApp('one'))
  expect(command).toMatch(/\/(\.nvm\/.*|usr\/local\/bin)\/node /)
  expect(progress.every(({ kind }) => kind === 'engine')).toBe(true)
})

test('a host that cannot run the engine says what it needs', async () => {
  const host = await startHost()
  const app = makeApp('one')
  const pretend = (system: string, machine: string) =>
    addProgram(host, 'uname', `case $1 in -s) echo ${system} ;; *) echo ${machine} ;; esac`)
  await pretend('Darwin', 'arm64')
  await expect(install(host, app)).rejects.toThrow('runs Darwin arm64. Use a host with Linux')
  await pretend('Linux', process.arch === 'x64' ? 'aarch64' : 'x86_64')
  await expect(install(host, app)).rejects.toThrow(/has no Node\.js 20\.19[^]*Install Node\.js there/)
  expect(listInstalled(host)).toEqual([])
})

test('the binaries that are sent are those for the host, whatever this computer is', async () => {
  const optionalDependencies = { 'tool-linux-arm64': '1.2.3', 'tool-darwin-arm64': '1.2.3' }
  const files = {
    'package.json': JSON.stringify({ dependencies: { tool: '1' } }),
    'node_modules/tool/package.json': JSON.stringify({ optionalDependencies }),
    'node_modules/tool/prebuilds/darwin-arm64/a.node': '',
    'node_modules/tool/prebuilds/linux-arm64/a.node': '',
    'node_modules/tool-darwin-arm64/package.json': '{}',
  }
  await expect(readEngineFiles(makeApp('one', files), 'arm64')).rejects.toThrow(
    'npm install --no-save --force tool-linux-arm64@1.2.3',
  )
  const fetched = {
    'out/linux/tool-linux-arm64/package.json': '{}',
    'out/linux/tool-linux-arm64/bin/tool': '',
  }
  const sent = await readEngineFiles(makeApp('one', { ...files, ...fetched }), 'arm64')
  expect(sent.filter(({ name }) => name.includes('arm64') && !name.endsWith('.json'))).toMatchObject([
    { name: 'node_modules/tool/prebuilds/linux-arm64/a.node' },
    { name: 'node_modules/tool-linux-arm64/bin/tool', isProgram: true },
  ])
})
