import { mkdir } from 'node:fs/promises'
import path from 'node:path'
import { isInside } from '../../system/paths'
import { makePrivateFolder } from '../../system/private-files'
import type { Storage } from '../../system/storage'
import type { Environment } from '../../system/variables'
import { dataHome } from './credentials'
import { entryAt, placeAt } from './places'

interface Cache {
  /** The variable that moves it. */
  variable?: string
  folder: string
  /** Where the folder also holds programs or configuration, the parts of it that are caches. */
  parts?: string[]
}

export interface Caches {
  folders: string[]
  variables: Environment
}

function knownCaches(home: string, environment: Environment): Cache[] {
  const isMac = process.platform === 'darwin'
  const xdg = path.resolve(home, environment.XDG_CACHE_HOME || '.cache')
  const system = isMac ? path.join(home, 'Library/Caches') : xdg
  const go = path.resolve(home, environment.GOPATH?.split(path.delimiter)[0] || 'go')
  return [
    { variable: 'npm_config_cache', folder: path.join(home, '.npm') },
    { variable: 'COREPACK_HOME', folder: path.join(xdg, 'node/corepack') },
    { folder: path.join(system, 'node-gyp') },
    { folder: path.join(system, 'pnpm') },
    { folder: path.join(system, isMac ? 'Yarn' : 'yarn') },
    { variable: 'YARN_GLOBAL_FOLDER', folder: path.join(home, '.yarn/berry') },
    { variable: 'BUN_INSTALL_CACHE_DIR', folder: path.join(home, '.bun/install/cache') },
    { variable: 'DENO_DIR', folder: path.join(system, 'deno') },
    { variable: 'PIP_CACHE_DIR', folder: path.join(system, 'pip') },
    { variable: 'UV_CACHE_DIR', folder: path.join(xdg, 'uv') },
    { variable: 'POETRY_CACHE_DIR', folder: path.join(system, 'pypoetry') },
    { variable: 'GOCACHE', folder: path.join(system, 'go-build') },
    { variable: 'GOMODCACHE', folder: path.join(go, 'pkg/mod') },
    { folder: path.join(go, 'pkg'), parts: ['sumdb'] },
    { variable: 'COMPOSER_CACHE_DIR', folder: path.join(system, 'composer') },
    { variable: 'NUGET_PACKAGES', folder: path.join(home, '.nuget/packages') },
    { variable: 'CCACHE_DIR', folder: path.join(system, 'ccache') },
    { folder: path.resolve(home, environment.CARGO_HOME || '.cargo'), parts: ['registry', 'git'] },
    { folder: path.join(home, '.m2'), parts: ['repository', 'wrapper'] },
    {
      variable: 'GRADLE_USER_HOME',
      folder: path.join(home, '.gradle'),
      parts: ['caches', 'wrapper', 'daemon', 'native', 'notifications', 'workers', '.tmp'],
    },
  ]
}

/**
 * The package caches to make writable. A tool that has none yet could not make it in a read-only home,
 * so it is pointed at a folder of ours.
 */
export async function packageCaches(
  storage: Storage,
  environment: Environment,
  usesPnpm: boolean,
): Promise<Caches> {
  const home = storage.userHome
  const spare = storage.own('package-caches')
  const caches: Caches = { folders: [spare], variables: {} }

  async function add({ variable, folder: usual, parts }: Cache): Promise<void> {
    const moved = variable && (environment[variable] ?? environment[variable.toUpperCase()])
    const place = await placeAt(moved && path.isAbsolute(moved) ? moved : usual)
    if (!place?.isFolder || isInside(place.path, home)) {
      if (variable) caches.variables[variable] = path.join(spare, variable.toLowerCase())
    } else if (parts) {
      const folders = parts.map((part) => path.join(place.path, part))
      await Promise.allSettled(folders.map((folder) => mkdir(folder)))
      caches.folders.push(...folders)
    } else caches.folders.push(place.path)
  }

  await Promise.all([makePrivateFolder(spare).catch(() => {}), ...knownCaches(home, environment).map(add)])
  const data = process.platform === 'darwin' ? path.join(home, 'Library') : dataHome(home, environment)
  const usual = path.join(path.resolve(data, environment.PNPM_HOME || 'pnpm'), 'store')
  const store = (await entryAt(usual)) ? usual : path.join(spare, 'pnpm')
  if (store === usual) caches.folders.push(store)
  // Links cannot cross mounts, so pnpm would start a store in the project. npm warns about this variable.
  if (usesPnpm) Object.assign(caches.variables, { npm_config_store_dir: store, pnpm_config_store_dir: store })
  return caches
}
