import { constants } from 'node:fs'
import {
  chmod,
  lstat,
  lutimes,
  mkdir,
  mkdtemp,
  open,
  rename,
  symlink,
  truncate,
  writeFile,
} from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isUnder, resolveExisting, tryLstat, tryReadText } from '../../system/fs/probe'
import { logged } from '../../system/log'
import type { Environment } from '../../system/shell/variables'
import { sha256 } from '../../system/storage/blobs'
import { type AccessRule, findAccess } from '../plan/access-rules'
import type { Repository } from './access'
import { type GitIndex, groupTrackedFiles, isAsStored, type Tracked } from './tracked-files'

const MAX_MASKED_FILES = 2000
const KIND = 0o170000
const LINK = 0o120000
const SUBMODULE = 0o160000
/** A masked file cannot have the real file's inode or change time. */
const COMPARE_LESS = '\tcheckStat = minimal\n\ttrustctime = false\n'

/** The mounts and settings that make git skip hidden files instead of failing on them. */
export interface MaskedFiles {
  /** For each hidden path that git tracks, the masked file or folder to mount there. */
  masks: Map<string, string>
  /** Settings for git, and the folder of the files that they name. */
  settings: [string, string][]
  shown: AccessRule[]
  /** Hidden files with edits that git will not see. */
  edited: string[]
}

/** `store` is a folder of the session's that commands cannot reach. */
export async function maskHiddenFiles(
  rules: readonly AccessRule[],
  repositories: readonly Repository[],
  store: string,
): Promise<MaskedFiles> {
  const masked: MaskedFiles = { masks: new Map(), settings: [], shown: [], edited: [] }
  const hidden = rules.filter(({ access }) => access === 'hidden').map((rule) => rule.path)
  const shown = path.join(store, 'git')

  for (const { checkout, index, tracked } of await groupTrackedFiles(hidden, repositories)) {
    const untracked = [...tracked].filter(([, files]) => files.length === 0).map(([target]) => target)
    const covered: Tracked[] = []
    for (const [target, files] of tracked) {
      if (files.length === 0 || covered.length + files.length > MAX_MASKED_FILES) continue
      const isFolder = rules.some((rule) => rule.path === target && rule.isFolder)
      if (isFolder === (files[0]?.path === target)) continue
      if (rules.some((rule) => rule.path !== target && isUnder([target], rule.path))) continue
      // Seatbelt mounts nothing.
      if (process.platform !== 'linux') continue
      masked.masks.set(target, await createMask(target, files, store))
      covered.push(...files)
    }
    // Without the new time, git fails on the file, and the model is told why.
    if (index && covered.length > 0)
      await dateIndexAfter(index, covered).catch(logged('change the time of the git index'))
    const edits = await Promise.all(covered.map(isEdited))
    masked.edited.push(...covered.filter((_, position) => edits[position]).map((file) => file.path))

    let config = `[core]\n${covered.length > 0 ? COMPARE_LESS : ''}`
    if (untracked.length > 0) {
      const excludes = await keep(shown, await buildExcludes(checkout, untracked, rules))
      config += `\texcludesFile = ${JSON.stringify(excludes)}\n`
    }
    // Other repositories, such as those that a test suite makes, are left as they are.
    masked.settings.push([`includeIf.gitdir:${literal(checkout.own ?? '')}.path`, await keep(shown, config)])
    masked.shown = [{ path: shown, isFolder: true, access: 'read' }]
  }
  return masked
}

/** Adds to the settings that the environment already gives git. */
export function gitVariables(settings: readonly [string, string][], environment: Environment): Environment {
  if (settings.length === 0) return {}
  const first = Number(environment.GIT_CONFIG_COUNT) || 0
  const variables: Environment = { GIT_CONFIG_COUNT: String(first + settings.length) }
  for (const [position, [key, value]] of settings.entries()) {
    variables[`GIT_CONFIG_KEY_${first + position}`] = key
    variables[`GIT_CONFIG_VALUE_${first + position}`] = value
  }
  return variables
}

const hashName = (text: string): string => sha256(text).slice(0, 24)
const literal = (text: string): string => text.replace(/[\\*?[]/g, '\\$&').replaceAll('\n', '?')

async function buildExcludes(
  checkout: Repository,
  paths: string[],
  rules: readonly AccessRule[],
): Promise<string> {
  const own = await resolveExisting(checkout.excludes)
  const lines = paths.map((one) => `/${literal(path.relative(checkout.top, one)).replace(/ $/, '\\ ')}\n`)
  return `${own && findAccess(rules, own.path) !== 'hidden' ? await tryReadText(own.path) : ''}\n${lines.join('')}`
}

async function isEdited(file: Tracked): Promise<boolean> {
  const now = await tryLstat(file.path)
  if (!now?.isFile()) return false
  if (now.size !== file.size) return true
  return Math.floor(now.mtimeMs / 1000) !== file.seconds && !(await isAsStored(file))
}

/** Names the entry after `key` and creates the entry atomically, since the session's other commands may use the same entry. */
async function createOnce(folder: string, key: string, make: (at: string) => Promise<void>): Promise<string> {
  const made = path.join(folder, hashName(key))
  if (!(await tryLstat(made))) {
    await mkdir(folder, { recursive: true })
    const draft = await mkdtemp(`${made}-`)
    await make(path.join(draft, 'entry'))
    await rename(draft, made).catch(async (error: unknown) => {
      if (!(await tryLstat(made))) throw error
    })
  }
  return path.join(made, 'entry')
}

function keep(folder: string, text: string): Promise<string> {
  return createOnce(folder, text, (file) => writeFile(file, text))
}

/** Files that hold nothing and cannot be opened, with the size, time and mode that the index expects. */
function createMask(target: string, files: readonly Tracked[], store: string): Promise<string> {
  return createOnce(path.join(store, 'masks'), JSON.stringify([target, files]), async (top) => {
    const folders = new Set<string>()
    const taken = new Set<string>()
    for (const { path: real, mode, size, seconds } of files) {
      const file = path.join(top, path.relative(target, real))
      const above: string[] = []
      for (let one = file; one.length > top.length;) above.push((one = path.dirname(one)))
      // A conflict lists a path several times, and nothing may be made through a link.
      if (folders.has(file) || [file, ...above].some((one) => taken.has(one))) continue
      taken.add(file)
      if (above.some((one) => !folders.has(one))) await mkdir(path.dirname(file), { recursive: true })
      for (const one of above) folders.add(one)

      if (file !== top && (mode & KIND) === SUBMODULE) await mkdir(file)
      else if (file !== top && (mode & KIND) === LINK)
        await symlink('./'.repeat(500).slice(0, size || 1), file)
      else {
        await writeFile(file, '', { flag: 'wx' })
        await truncate(file, size)
        await chmod(file, mode & 0o100)
      }
      await lutimes(file, seconds, seconds)
    }
    await Promise.all([...folders].map((folder) => chmod(folder, 0o111)))
  })
}

/** File times come from a coarser clock than `Date.now()`. */
const CLOCK_SLACK_MS = 15

/**
 * Git reads every file that has the same second as the index, as many have after a clone or a switch, and git
 * cannot read a hidden file. So the index gets a time one second later, as `git status` outside would do, but only
 * if no edit would go unnoticed as a result.
 */
async function dateIndexAfter(index: GitIndex, hidden: readonly Tracked[]): Promise<void> {
  const from = Math.floor(index.modifiedMs / 1000)
  const until = hidden.reduce((latest, { seconds }) => Math.max(latest, seconds), 0) + 1
  const wait = until * 1000 - Date.now()
  if (until <= from || wait > 1000) return
  await sleep(Math.max(0, wait + CLOCK_SLACK_MS))

  for (const file of index.since(from)) {
    if (file.seconds < until && (await hasUnseenEdit(file, index))) return
  }
  const handle = await open(index.file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW)
  try {
    const { ino, mtimeMs } = await handle.stat()
    if (ino === index.inode && mtimeMs === index.modifiedMs) await handle.utimes(until, until)
  } finally {
    await handle.close()
  }
}

async function hasUnseenEdit(file: Tracked, index: GitIndex): Promise<boolean> {
  const now = await lstat(file.path, { bigint: true }).catch(() => null)
  if (!now?.isFile() || Number(now.size) !== file.size) return false
  if (Number(now.mtimeMs / 1000n) !== file.seconds) return false
  const isUntouched =
    Number(now.mtimeNs % 1_000_000_000n) === file.nanoseconds && Number(now.mtimeMs) + 1 < index.modifiedMs
  return !isUntouched && !(await isAsStored(file))
}
