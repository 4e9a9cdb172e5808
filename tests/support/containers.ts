import { execFile, spawnSync } from 'node:child_process'
import { chmodSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { promisify } from 'node:util'
import { inject } from 'vitest'
import { makeFolder, removeFolder, writeFiles } from './scratch'

declare module 'vitest' {
  interface ProvidedContext {
    downloadEnvironment: NodeJS.ProcessEnv
  }
}

const run = promisify(execFile)
/** Unlike the tests, a package manager needs the developer's own mirrors, proxies and certificates. */
const download = (file: string, args: string[]) => run(file, args, { env: inject('downloadEnvironment') })

export const IMAGE = 'localhost/bare'

/** Tests have a scratch HOME, and these downloads should outlast it. */
const CACHE = path.join(os.userInfo().homedir, '.cache', 'coppice')

/** Fills a folder of the cache once. A folder that is half made never gets the name. */
async function cached(name: string, fill: (folder: string) => Promise<unknown>): Promise<string> {
  const folder = path.join(CACHE, name)
  if (existsSync(folder)) return folder
  mkdirSync(CACHE, { recursive: true })
  const draft = mkdtempSync(`${folder}-`)
  try {
    await fill(draft)
    if (!existsSync(folder)) renameSync(draft, folder)
  } finally {
    rmSync(draft, { recursive: true, force: true })
  }
  return folder
}

/** The root folder of a small Debian with git, no Node, and the user `dev`. Making it needs root. Do not change it. */
export function bareSystem(): Promise<string> {
  return cached('bare-system', async (root) => {
    await download('debootstrap', ['--variant=minbase', '--include=git', 'bookworm', root])
    await run('chroot', [
      root,
      'sh',
      '-c',
      'chmod 755 / && useradd -m -u 1500 -s /bin/bash dev && apt-get clean',
    ])
  })
}

/** Installs a tool from npm that needs Node 22, such as `acpx@1.0.0`. Gives the folder of its programs, and that Node. */
export async function installNodeTool(spec: string): Promise<{ node: string; bin: string }> {
  const install = (prefix: string) =>
    download('npm', ['install', '--prefix', prefix, '--no-audit', '--no-fund', spec])
  const bin = path.join(
    await cached(spec.replace(/[^\w.]+/g, '-').replace(/^-/, ''), install),
    'node_modules/.bin',
  )
  if (Number.parseInt(process.versions.node) >= 22) return { node: process.execPath, bin }
  const create = (folder: string) =>
    download('micromamba', ['create', '-y', '-p', path.join(folder, 'env'), '-c', 'conda-forge', 'nodejs=24'])
  return { node: path.join(await cached('node-24', create), 'env/bin/node'), bin }
}

/** Podman needs root here, and debootstrap too. */
export const canRunContainers =
  process.getuid?.() === 0 &&
  ['podman', 'runc', 'debootstrap', 'unshare'].every((name) => spawnSync(name, ['--version']).status === 0)

/** A Podman with settings, images and containers of its own. Its containers have no network. */
export async function startPodman() {
  const cli = await installNodeTool('@devcontainers/cli@0.93.0')
  const folder = makeFolder('coppice-podman-')
  writeFiles(folder, {
    'containers.conf': `[containers]
netns = "none"
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "${folder}/tmp"
[network]
network_config_dir = "${folder}/networks"
`,
    'storage.conf': `[storage]\ndriver = "overlay"\ngraphroot = "${folder}/graph"\nrunroot = "${folder}/run"\n`,
    // The CLI would ask containers.dev for a list of blocked features, so it gets no network.
    'bin/devcontainer': `#!/bin/sh\nTMPDIR='${folder}' exec unshare --net '${cli.node}' '${cli.bin}/devcontainer' "$@"\n`,
  })
  chmodSync(path.join(folder, 'bin/devcontainer'), 0o755)
  // Other users must be able to reach a container's root folder.
  chmodSync(folder, 0o711)
  const variables = {
    CONTAINERS_CONF: path.join(folder, 'containers.conf'),
    CONTAINERS_STORAGE_CONF: path.join(folder, 'storage.conf'),
    // A Docker engine of this machine is never asked.
    DOCKER_HOST: `unix://${folder}/no-docker.sock`,
    PATH: `${folder}/bin:${process.env.PATH}`,
  }
  const env = { ...process.env, ...variables }
  const podman = async (...args: string[]) => (await run('podman', args, { env })).stdout.trim()

  const archive = path.join(folder, 'bare.tar')
  await run('tar', [
    '-C',
    await bareSystem(),
    '--exclude=./usr/share/doc',
    '--exclude=./var/lib/apt',
    '-cf',
    archive,
    '.',
  ])
  await podman('import', '--change', 'ENV PATH=/usr/local/bin:/usr/bin:/bin', archive, IMAGE)
  rmSync(archive)

  async function close() {
    await podman('rm', '--all', '--force', '--time=0')
    await podman('rmi', '--all', '--force')
    await run('umount', [path.join(folder, 'graph/overlay')]).catch(() => undefined)
    removeFolder(folder)
  }
  return { variables, podman, close }
}
