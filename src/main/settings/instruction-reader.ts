import { readdir, realpath, stat } from 'node:fs/promises'
import path from 'node:path'
import { type InstructionProblem, type InstructionScope, MAX_IMPORTS } from '#contract/memory'
import { sha256 } from '../system/storage/blobs'
import { unlessMissing } from '../system/errors'
import { foldersAbove, isInside, shownPath } from '../system/fs/paths'
import { globMatcher } from '../system/fs/globs'
import { areUsableGlobs } from './front-matter'
import { readInstructionFile } from './instruction-text'
import type { Settings } from './settings'

const MAX_IMPORT_DEPTH = 5
const MAX_RULE_FOLDERS = 200

/** A file's text, or why the file was left out. `real` is where `file` leads. */
export type Instructions = { file: string; real: string; scope: InstructionScope } & (
  { text: string; globs: string[]; isWaiting: boolean } | { problem: InstructionProblem }
)

/** The scope that a group of files belongs to. */
export interface Owner {
  scope: InstructionScope
  /** What a rule's globs start from. */
  base: string
  /** The folder that imports and links may not leave without approval. `null` for the user's and the policy's files. */
  boundary: string | null
}

export interface ReaderOptions {
  settings: Settings['instructions']
  userHome: string
  /** Whether a rule keeps the agent from reading a path. */
  isDenied(target: string): Promise<boolean>
  /** Called only where there is an import or a link. */
  credentials(): Promise<readonly string[]>
}

/** The trust item that lets a project import one file or folder from outside it. */
export function hashImport(real: string): string {
  return sha256(JSON.stringify(['import', real]))
}

/** A glob that names a folder covers the folder's contents. An invalid glob matches nothing. */
function matchesAny(globs: readonly string[], file: string): boolean {
  const matches = (glob: string): boolean =>
    areUsableGlobs([glob]) && [file, ...foldersAbove(file)].some(globMatcher(glob))
  const negated = globs.filter((glob) => glob.startsWith('!'))
  const wanted = globs.filter((glob) => !negated.includes(glob))
  return (wanted.length === 0 || wanted.some(matches)) && !negated.some((glob) => matches(glob.slice(1)))
}

const withSlashes = (target: string): string => target.split(path.sep).join('/').replace(/^\//, '')
const realOrNull = (target: string): Promise<string | null> => realpath(target).catch(() => null)

/** Gathers files in the order in which they are asked for, each once and followed by its imports. */
export class InstructionReader {
  readonly found: Instructions[] = []
  readonly #visited = new Set<string>()

  /** `touched` are the files that the agent has just read or changed. */
  constructor(
    private readonly options: ReaderOptions,
    private readonly touched: readonly string[],
  ) {}

  async file(file: string, owner: Owner, depth = 0, isRule = false): Promise<void> {
    const real = await realOrNull(file)
    if (!real || this.#visited.has(real) || this.#isExcluded([file, real], owner)) return
    const about = { file, real, scope: owner.scope }
    const tooDeep = this.found.findIndex((one) => one.real === real && 'problem' in one)
    if (tooDeep >= 0) this.found.splice(tooDeep, 1)
    // The file does not count as visited, since a shorter chain of imports may still reach it.
    if (depth > MAX_IMPORT_DEPTH) return void this.found.push({ ...about, problem: 'too-deep' })
    const refusal = depth > 0 || real !== file ? await this.#checkAccess(file, real, owner) : null
    const content = refusal
      ? { problem: refusal }
      : await readInstructionFile(real, isRule, this.options.settings.encoding)
    this.#visited.add(real)
    if ('problem' in content) return void this.found.push({ ...about, ...content })

    const { text, globs, imports } = content
    const applies = (target: string): boolean =>
      isInside(owner.base, target) && matchesAny(globs, shownPath(owner.base, target))
    // A rule would wait forever for a glob that cannot be matched.
    const isScoped = globs.length > 0 && !globs.includes('**') && areUsableGlobs(globs)
    const isWaiting = isScoped && !this.touched.some(applies)
    if (text) this.found.push({ ...about, text, globs, isWaiting })
    // Another file may still import this rule.
    if (isWaiting) return void this.#visited.delete(real)
    const folder = path.dirname(real)
    for (const spellings of imports.slice(0, MAX_IMPORTS)) {
      const imported = await this.#locate(spellings, folder)
      if (imported) await this.file(imported, owner, depth + 1)
    }
    const [leftOut] = imports[MAX_IMPORTS] ?? []
    // This problem covers all of the remaining imports, so it stays even if another file loads `leftOut`.
    if (!leftOut) return
    this.found.push({ ...about, file: path.resolve(folder, this.#expandHome(leftOut)), problem: 'too-deep' })
  }

  async rules(folder: string, owner: Owner, listed = new Set<string>()): Promise<void> {
    const real = await realOrNull(folder)
    if (!real || listed.has(real) || listed.size > MAX_RULE_FOLDERS) return
    listed.add(real)
    const about = { file: folder, real, scope: owner.scope }
    if (listed.size > MAX_RULE_FOLDERS) return void this.found.push({ ...about, problem: 'too-deep' })
    const entries = await unlessMissing(readdir(real, { withFileTypes: true })).then(
      (found) => found ?? [],
      () => null,
    )
    if (entries?.length === 0 || this.#isExcluded([folder, real], owner)) return
    const problem = real === folder ? null : await this.#checkAccess(folder, real, owner)
    if (problem || !entries) return void this.found.push({ ...about, problem: problem ?? 'unreadable' })

    // An approved folder's files need no approval each.
    const inner = owner.boundary && !isInside(owner.boundary, real) ? { ...owner, boundary: real } : owner
    for (const entry of entries.toSorted((one, other) => (one.name < other.name ? -1 : 1))) {
      const target = path.join(folder, entry.name)
      if (entry.name.startsWith('.')) continue
      if (!entry.isDirectory() && /\.md$/i.test(entry.name)) await this.file(target, inner, 0, true)
      else if (!entry.isFile()) await this.rules(target, inner, listed)
    }
  }

  async #locate(spellings: readonly string[], folder: string): Promise<string | null> {
    // Even a `stat` on a Windows share signs in to its host.
    for (const spelled of spellings.filter((one) => !one.startsWith('//'))) {
      const file = path.resolve(folder, this.#expandHome(spelled))
      if ((await stat(file).catch(() => null))?.isFile()) return file
    }
    return null
  }

  #expandHome(spelled: string): string {
    return spelled.replace(/^~(?=\/)/, () => this.options.userHome)
  }

  #isExcluded(spellings: readonly string[], { scope }: Owner): boolean {
    const globs = this.options.settings.excludes.map((glob) => withSlashes(this.#expandHome(glob)))
    if (scope === 'policy' || globs.length === 0) return false
    return spellings.some((spelling) => matchesAny(globs, withSlashes(spelling)))
  }

  async #checkAccess(file: string, real: string, { boundary }: Owner): Promise<InstructionProblem | null> {
    if (boundary === null) return null
    const options = this.options
    const isOwn = isInside(boundary, real)
    // Worktrees lie in `~/.costrict`, which is one of these folders.
    const holdsFile = (folder: string): boolean =>
      isInside(folder.toLowerCase(), real.toLowerCase()) && !(isOwn && isInside(folder, boundary))
    if ((await options.credentials()).some(holdsFile)) return 'credentials'
    if ((await options.isDenied(file)) || (await options.isDenied(real))) return 'denied'
    const { approved } = options.settings
    return isOwn || approved === 'all' || approved.includes(hashImport(real)) ? null : 'outside'
  }
}
