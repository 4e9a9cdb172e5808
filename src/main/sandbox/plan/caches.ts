import { mkdir } from 'node:fs/promises'
import path from 'node:path'
import { isInside } from '../../system/fs/paths'
import { makePrivateFolder } from '../../system/fs/private-files'
import { resolveExisting, tryLstat } from '../../system/fs/probe'
import { logged, loggedUnlessExisting } from '../../system/log'
import type { Environment } from '../../system/shell/variables'
import type { StoragePaths } from '../../system/storage/paths'
import { findPnpmStore, pnpmHome } from './pnpm'

/** A tool is in use if the command names one of `programs`, or the project has `file`. */
interface Usage {
  programs: RegExp
  file?: string
}

interface Cache {
  /** The variable that moves the cache. */
  variable?: string
  folder: string
  /** The subfolders that are caches, where the folder also holds programs or configuration. */
  parts?: string[]
  /** For a folder that the user's own runs must share, or that cannot be moved. The folder is created on first use. */
  usage?: Usage
}

interface CacheRequest {
  root: string
  command: string
  storage: StoragePaths
  environment: Environment
}

export interface Caches {
  folders: string[]
  variables: Environment
}

const PNPM: Usage = { programs: /\bpnp[mx]\b/, file: 'pnpm-lock.yaml' }

function knownCaches(home: string, environment: Environment): Cache[] {
  const isMac = process.platform === 'darwin'
  const xdg = path.resolve(home, environment.XDG_CACHE_HOME || '.cache')
  const system = isMac ? path.join(home, 'Library/Caches') : xdg
  const go = path.resolve(home, environment.GOPATH?.split(path.delimiter)[0] || 'go')
  return [
    { variable: 'npm_config_cache', folder: path.join(home, '.npm') },
    { variable: 'COREPACK_HOME', folder: path.join(xdg, 'node/corepack') },
    { folder: path.join(system, 'node-gyp') },
    { folder: path.join(system, 'pnpm'), usage: PNPM },
    // The versions of pnpm that projects pin in `packageManager`.
    { folder: path.join(pnpmHome(home, environment), '.tools'), usage: PNPM },
    { folder: path.join(system, isMac ? 'Yarn' : 'yarn') },
    {
      variable: 'YARN_GLOBAL_FOLDER',
      folder: path.join(home, '.yarn/berry'),
      usage: { programs: /\byarn\b/, file: '.yarnrc.yml' },
    },
    { variable: 'BUN_INSTALL_CACHE_DIR', folder: path.join(home, '.bun/install/cache') },
    { variable: 'DENO_DIR', folder: path.join(system, 'deno') },
    { variable: 'PIP_CACHE_DIR', folder: path.join(system, 'pip') },
    { variable: 'UV_CACHE_DIR', folder: path.join(xdg, 'uv') },
    {
      variable: 'POETRY_CACHE_DIR',
      folder: path.join(system, 'pypoetry'),
      usage: { programs: /\bpoetry\b/, file: 'poetry.lock' },
    },
    { variable: 'GOCACHE', folder: path.join(system, 'go-build') },
    { variable: 'GOMODCACHE', folder: path.join(go, 'pkg/mod') },
    { folder: path.join(go, 'pkg'), parts: ['sumdb'] },
    { variable: 'COMPOSER_CACHE_DIR', folder: path.join(system, 'composer') },
    {
      variable: 'NUGET_PACKAGES',
      folder: path.join(home, '.nuget/packages'),
      usage: { programs: /\bdotnet\b/ },
    },
    { variable: 'CCACHE_DIR', folder: path.join(system, 'ccache') },
    {
      folder: path.resolve(home, environment.CARGO_HOME || '.cargo'),
      parts: ['registry', 'git'],
      usage: { programs: /\bcargo\b/, file: 'Cargo.toml' },
    },
    {
      folder: path.join(home, '.m2'),
      parts: ['repository', 'wrapper'],
      usage: { programs: /\bmvnw?\b/, file: 'pom.xml' },
    },
    {
      variable: 'GRADLE_USER_HOME',
      folder: path.join(home, '.gradle'),
      parts: ['caches', 'wrapper', 'daemon', 'native', 'notifications', 'workers', '.tmp'],
    },
  ]
}

/**
 * The package caches to make writable. A tool cannot create its cache in a read-only home. So the tool is pointed
 * at a folder of Coppice's, or gets its usual folder where projects keep paths into the cache.
 */
export async function prepareCaches({ root, command, storage, environment }: CacheRequest): Promise<Caches> {
  const home = storage.userHome
  const spare = storage.own('package-caches')
  const caches: Caches = { folders: [spare], variables: {} }

  async function isUsed({ programs, file }: Usage): Promise<boolean> {
    return programs.test(command) || (file !== undefined && (await tryLstat(path.join(root, file))) !== null)
  }

  async function add({ variable, folder: usual, parts, usage }: Cache): Promise<void> {
    const moved = variable && (environment[variable] ?? environment[variable.toUpperCase()])
    const wanted = moved && path.isAbsolute(moved) ? moved : usual
    if (usage && (await isUsed(usage)))
      await mkdir(wanted, { recursive: true }).catch(logged('create a package cache'))
    const place = await resolveExisting(wanted)
    if (!place?.isFolder || isInside(place.path, home)) {
      if (variable) caches.variables[variable] = path.join(spare, variable.toLowerCase())
    } else if (parts) {
      const folders = parts.map((part) => path.join(place.path, part))
      await Promise.all(
        folders.map((folder) => mkdir(folder).catch(loggedUnlessExisting('create a package cache'))),
      )
      caches.folders.push(...folders)
    } else caches.folders.push(place.path)
  }

  await Promise.all([
    makePrivateFolder(spare).catch(logged('create the spare package cache')),
    ...knownCaches(home, environment).map(add),
  ])
  const pnpm = await findPnpmStore(root, home, environment, await isUsed(PNPM))
  caches.folders.push(...pnpm.writable)
  // pnpm 11 reads this variable. A wrapper passes it on to older versions.
  if (pnpm.forced) caches.variables.pnpm_config_store_dir = pnpm.forced
  return caches
}
