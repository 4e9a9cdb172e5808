// Sorts a project's files by how a scratch copy treats them. It runs in a thread, so its calls are synchronous.
import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, type Stats, statSync } from 'node:fs'
import path from 'node:path'
import { pathsInIndex } from '../../git/index-file'
import { directoryNamedIn } from '../../git/repository'
import { isBuildOutput, OTHER_REPOSITORIES } from '../../journal/folder-kinds'
import { IgnoreRules } from '../../journal/worker/ignore-rules'
import { errorCode } from '../../system/errors'
import { foldersAbove, isInside, shownPath } from '../../system/fs/paths'

export const MAX_COPIED_FILES = 200_000
export const MAX_COPIED_GB = 4
export const TOO_LARGE = `the project has more than ${MAX_COPIED_FILES.toLocaleString('en')} files or ${MAX_COPIED_GB} GB to copy`
/** Dependencies are usually mounted and not copied, so there may be more of them. */
const MAX_LISTED_FILES = 1_000_000

const CACHE_FOLDER =
  /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.(turbo|parcel-cache|tox|nox|gradle|nx|pnpm-store))$/
const CACHE_FILE = /\.(tsbuildinfo|pyc)$|^\.(eslint|stylelint)cache$/
const CACHE_IN_NODE_MODULES = /^\.(cache|tmp|vite(-temp|st)?)$/
const INSTALLED = /^(vendor|bower_components|Pods)$/
/** Build output of JavaScript packages, where it is ignored. */
const PACKAGE_OUTPUT = /^(lib|es|esm|cjs|\.next|\.nuxt|\.svelte-kit)$/
/** Without a repository there may be no ignore rules. Nobody keeps source code under these names. */
const ALWAYS_OUTPUT = /^(dist|target|coverage)$/

/** Names are relative to the top of the copy, with `/`. */
export interface Item {
  name: string
  stats: Pick<Stats, 'mode' | 'size' | 'mtimeMs' | 'ctimeMs'>
  kind: 'file' | 'link' | 'folder'
}

/** A file or folder that is no part of the source code. It is copied or mounted as a whole. */
export interface Extra {
  name: string
  isDependency: boolean
  items: Item[]
}

/** A folder in which a package manager has installed dependencies. */
export interface Installation {
  folder: string
  kind: 'node' | 'python' | 'vendor'
}

export interface ListingRequest {
  top: string
  root: string
  /** Absolute folders of Coppice's own. */
  skipped: readonly string[]
  keepsOutput: boolean
}

/** Gives `null` for what went away meanwhile, or what the user cannot read either. */
export function unlessGone<Value>(read: () => Value): Value | null {
  try {
    return read()
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'EISDIR', 'EACCES', 'ELOOP'].includes(errorCode(error) ?? '')) return null
    throw error
  }
}

/** A command may have left a pipe there, which would never end. */
const readBytes = (file: string): Buffer | null =>
  unlessGone(() => (statSync(file).isFile() ? readFileSync(file) : null))
const readText = (file: string): string => readBytes(file)?.toString() ?? ''
const join = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name)

export class Listing {
  readonly sources: Item[] = []
  readonly extras: Extra[] = []
  /** The build output that is left out. */
  readonly outputs: string[] = []
  readonly repositories: string[] = []
  readonly installations: Installation[] = []
  /** The links in the project, by the name that they lead to. Those among dependencies are not listed. */
  readonly links = new Map<string, string[]>()
  /** Tracked files and their folders are source code, whatever their names and the ignore rules say. */
  readonly #tracked: Set<string>
  #count = 0

  constructor(private readonly request: ListingRequest) {
    const prefix = path.relative(request.top, request.root).split(path.sep).join('/')
    this.#tracked = new Set(foldersAbove(`${prefix}/`))
    this.#visit('', new IgnoreRules(request.top))
  }

  #locate(name: string): string {
    return path.join(this.request.top, name)
  }

  #has(folder: string, name: string): boolean {
    return existsSync(this.#locate(join(folder, name)))
  }

  #readNames(folder: string): string[] {
    return unlessGone(() => readdirSync(this.#locate(folder)).sort()) ?? []
  }

  /** `null` also for a socket, a pipe or a device. */
  #readItem(name: string): Item | null {
    if (++this.#count > MAX_LISTED_FILES || this.sources.length > MAX_COPIED_FILES) throw new Error(TOO_LARGE)
    const stats = unlessGone(() => lstatSync(this.#locate(name)))
    const kind = stats?.isFile()
      ? 'file'
      : stats?.isDirectory()
        ? 'folder'
        : stats?.isSymbolicLink() && 'link'
    if (!stats || !kind) return null
    const { mode, size, mtimeMs, ctimeMs } = stats
    return { name, kind, stats: { mode, size, mtimeMs, ctimeMs } }
  }

  #findGitDirectory(folder: string): string {
    const dotGit = this.#locate(join(folder, '.git'))
    return directoryNamedIn(readText(dotGit), this.#locate(folder)) ?? dotGit
  }

  /** Coppice's own data, and other worktrees that lie in the project. */
  #isForeign(folder: string, names: readonly string[]): boolean {
    if (this.request.skipped.includes(this.#locate(folder))) return true
    return names.includes('.git') && existsSync(path.join(this.#findGitDirectory(folder), 'commondir'))
  }

  #enterRepository(folder: string, rules: IgnoreRules): IgnoreRules {
    const own = this.#findGitDirectory(folder)
    const common = path.resolve(own, readText(path.join(own, 'commondir')).trim())
    const hashBytes = /objectformat = sha256/i.test(readText(path.join(common, 'config'))) ? 32 : 20
    const index = readBytes(path.join(own, 'index'))
    for (const [bytes] of index ? pathsInIndex(index, hashBytes) : []) {
      const name = join(folder, Buffer.from(bytes, 'latin1').toString())
      for (const one of [...foldersAbove(name), name]) this.#tracked.add(one)
    }
    this.repositories.push(folder)
    return rules.inRepository(this.#locate(folder), readText(path.join(common, 'info/exclude')))
  }

  #visit(folder: string, outer: IgnoreRules, names = this.#readNames(folder)): void {
    const own = names.includes('.git') ? this.#enterRepository(folder, outer) : outer
    const rules = names.includes('.gitignore')
      ? own.within(this.#locate(folder), readText(this.#locate(join(folder, '.gitignore'))))
      : own
    for (const name of names) {
      const item =
        name === '.git' || OTHER_REPOSITORIES.includes(name) ? null : this.#readItem(join(folder, name))
      if (!item) continue
      if (item.kind === 'link') this.#addLink(item.name)
      const isTracked = this.#tracked.has(item.name)
      const isIgnored = !isTracked && rules.ignores(this.#locate(item.name), item.kind === 'folder')
      if (!isTracked && name === 'node_modules' && this.#isPackageFolder(item)) this.#addPackages(folder)
      else if (item.kind === 'folder') this.#visitFolder(item, folder, rules, isIgnored)
      else if (!isTracked && CACHE_FILE.test(name)) continue
      else if (isIgnored) this.#addExtra(item, false)
      else this.sources.push(item)
    }
  }

  #addLink(name: string): void {
    const target = unlessGone(() => realpathSync(this.#locate(name)))
    if (!target || !isInside(this.request.top, target)) return
    const reached = shownPath(this.request.top, target)
    this.links.set(reached, [...(this.links.get(reached) ?? []), name])
  }

  #visitFolder(item: Item, parent: string, rules: IgnoreRules, isIgnored: boolean): void {
    const name = path.posix.basename(item.name)
    const names = this.#readNames(item.name)
    if (!this.#tracked.has(item.name)) {
      const isPython = names.includes('pyvenv.cfg') || names.includes('conda-meta')
      if (isPython || (isIgnored && INSTALLED.test(name))) {
        this.installations.push({ folder: parent, kind: isPython ? 'python' : 'vendor' })
        return this.#addExtra(item, true)
      }
      if (CACHE_FOLDER.test(name) || names.includes('CACHEDIR.TAG') || this.#isForeign(item.name, names))
        return
      const isOutput = isIgnored
        ? (isBuildOutput(name) && !name.endsWith('.egg-info')) ||
          (PACKAGE_OUTPUT.test(name) && this.#has(parent, 'package.json'))
        : this.repositories.length === 0 && ALWAYS_OUTPUT.test(name)
      if (isOutput && !this.request.keepsOutput) return void this.outputs.push(item.name)
      if (isIgnored) return this.#addExtra(item, false)
    }
    this.sources.push(item)
    this.#visit(item.name, rules, names)
  }

  /** A link to another checkout's packages counts as a folder: its workspace links must lead into the copy. */
  #isPackageFolder({ name, kind }: Item): boolean {
    if (kind !== 'link') return kind === 'folder'
    const target = unlessGone(() => realpathSync(this.#locate(name)))
    if (!target || isInside(this.request.top, target)) return false
    return path.basename(target) === 'node_modules' && statSync(target).isDirectory()
  }

  /** Each package is an extra of its own, so that tools can make their caches beside the packages. */
  #addPackages(parent: string): void {
    const folder = join(parent, 'node_modules')
    this.installations.push({ folder: parent, kind: 'node' })
    for (const name of this.#readNames(folder)) {
      const item = CACHE_IN_NODE_MODULES.test(name) ? null : this.#readItem(join(folder, name))
      if (item) this.#addExtra(item, true)
    }
  }

  #addExtra(first: Item, isDependency: boolean): void {
    const items = [first]
    // An array's iterator also visits what is added on the way.
    for (const { name: folder, kind } of items) {
      const names = kind === 'folder' ? this.#readNames(folder) : []
      if (kind !== 'folder' || this.#isForeign(folder, names)) continue
      for (const name of names) {
        const item = name === '__pycache__' ? null : this.#readItem(join(folder, name))
        if (item) items.push(item)
      }
    }
    this.extras.push({ name: first.name, isDependency, items })
  }
}
