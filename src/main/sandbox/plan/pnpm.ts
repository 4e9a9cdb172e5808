import { access, constants, link, mkdir, stat } from 'node:fs/promises'
import path from 'node:path'
import { errorCode } from '../../system/errors'
import { writeAtomically } from '../../system/fs/atomic-write'
import { isInside } from '../../system/fs/paths'
import { makePrivateFolder } from '../../system/fs/private-files'
import { resolveAllExisting, resolveExisting, tryLstat, tryReaddir, tryReadText } from '../../system/fs/probe'
import { logError, logged } from '../../system/log'
import { findProgram } from '../../system/process/programs'
import type { Environment } from '../../system/shell/variables'
import type { StoragePaths } from '../../system/storage/paths'
import { configHome, dataHome } from './hidden-paths'

/** The store's setting, as `.npmrc` and pnpm's YAML files spell it. */
const STORE_SETTING = /^\uFEFF?(?:store-dir\s*=|storeDir:)[ \t]*["']?(.+?)["']?(?:[ \t]+[#;].*)?[ \t]*$/m

interface PnpmStore {
  writable: string[]
  /** The store to pass to pnpm. `null` where pnpm's own settings lead to the same store in the sandbox. */
  forced: string | null
}

export function pnpmHome(home: string, environment: Environment): string {
  const isInLibrary = process.platform === 'darwin' && !environment.XDG_DATA_HOME
  const data = isInLibrary ? path.join(home, 'Library') : dataHome(home, environment)
  return path.resolve(data, environment.PNPM_HOME || 'pnpm')
}

/**
 * The store that the user's own pnpm takes for this project. `node_modules` names its store, and pnpm refuses to
 * work on it with another. pnpm chooses by trying a hard link, which always fails between the sandbox's mounts.
 */
export async function findPnpmStore(
  root: string,
  home: string,
  environment: Environment,
  mayCreate: boolean,
): Promise<PnpmStore> {
  const isMac = process.platform === 'darwin'
  const config =
    isMac && !environment.XDG_CONFIG_HOME
      ? path.join(home, 'Library/Preferences')
      : configHome(home, environment)
  const byVariable = Object.entries(environment).find(([name]) => /^p?npm_config_store_dir$/i.test(name))?.[1]
  const [byProject, byUser] = await Promise.all([
    readSetting([path.join(root, 'pnpm-workspace.yaml'), path.join(root, '.npmrc')], environment),
    readSetting(
      [path.join(home, '.npmrc'), path.join(config, 'pnpm/rc'), path.join(config, 'pnpm/config.yaml')],
      environment,
    ),
  ])
  const setting = byVariable || byProject || byUser
  let forced: string | null = null
  if (!setting) forced = await chooseStore(root, pnpmHome(home, environment), 'store')
  else if (setting.startsWith('~/')) forced = await chooseStore(root, home, setting.slice(2))
  const store = forced ?? path.resolve(root, setting ?? '')

  // A command can write the project's files, so they can open only what is a store already.
  if (!byVariable && (byProject || (byUser && isInside(root, config))))
    return { writable: await existingVersions(store), forced }
  if (mayCreate) await mkdir(store, { recursive: true }).catch(logged('create the pnpm store'))
  const place = await resolveExisting(store)
  return { writable: place && !isInside(place.path, home) ? [store] : [], forced }
}

async function readSetting(files: string[], environment: Environment): Promise<string | undefined> {
  return (await Promise.all(files.map(tryReadText)))
    .map((text) => STORE_SETTING.exec(text)?.[1])
    .find(Boolean)
    ?.replace(/\$\{(\w+)\}/g, (_, name: string) => environment[name] ?? '')
}

/** Under `base` if that is on the project's file system, else as high up in that file system as the user may write. */
async function chooseStore(root: string, base: string, name: string): Promise<string> {
  const usual = path.join(base, name)
  let existing = base
  while (!(await resolveExisting(existing))) existing = path.dirname(existing)
  if (await canLink(root, existing)) return usual
  for (let folder = '/', names = root.split('/').slice(1); names.length > 0;) {
    if (await canLink(root, folder)) return path.join(folder, '.pnpm-store')
    folder = path.join(folder, names.shift() ?? '')
  }
  return usual
}

/** Whether a file in `from` could be hard-linked into `to`. Creates nothing. */
async function canLink(from: string, to: string): Promise<boolean> {
  try {
    const [source, target] = await Promise.all([stat(from), stat(to), access(to, constants.W_OK)])
    if (source.dev !== target.dev) return false
    // Two mounts of one disk, as in a container. Linux never links a folder, but compares the mounts first.
    if (process.platform === 'linux') await link(from, path.join(to, '.coppice-link-test'))
    return true
  } catch (error) {
    return errorCode(error) === 'EPERM'
  }
}

async function existingVersions(store: string): Promise<string[]> {
  const entries = (await tryReaddir(store)).map(({ name }) => path.join(store, name))
  const places = await resolveAllExisting([store, ...entries])
  const versions = places.map((place) => place.path).filter((folder) => /^v\d+$/.test(path.basename(folder)))
  const contents = await Promise.all(versions.map((folder) => tryLstat(path.join(folder, 'files'))))
  return versions.filter((_, index) => contents[index]?.isDirectory())
}

const PNPM_WRAPPER = `#!/bin/sh
# Tells pnpm 10 and older where its store is. npm warns about that variable, so only pnpm gets it.
set -f
IFS=:
rest=
for folder in $PATH; do [ "$folder" = "\${0%/*}" ] || rest=\${rest:+$rest:}$folder; done
[ -z "$pnpm_config_store_dir" ] || export npm_config_store_dir="\${npm_config_store_dir:-$pnpm_config_store_dir}"
PATH=$rest
exec pnpm "$@"
`

/** The folders to put first on a command's search path. */
export async function prepareWrappers(storage: StoragePaths, environment: Environment): Promise<string[]> {
  if (!(await findProgram('pnpm', environment, '/'))) return []
  const folder = storage.own('wrappers')
  const file = path.join(folder, 'pnpm')
  try {
    if ((await tryReadText(file)) !== PNPM_WRAPPER) {
      await makePrivateFolder(folder)
      await writeAtomically(file, PNPM_WRAPPER, { mode: 0o700 })
    }
    return [folder]
  } catch (error) {
    // A full disk must not stop the command that would free space.
    logError('write the pnpm wrapper', error)
    return []
  }
}
