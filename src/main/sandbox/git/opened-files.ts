import { mkdir, readFile, readlink, symlink, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { isBlob } from '../../git/blob-id'
import { parseConfig } from '../../git/config-command'
import { diffConfigs } from '../../git/config-file'
import { isHarmlessSetting } from '../../git/harmless-settings'
import { listFileVersions, listRefTips } from '../../git/recovery'
import { findInnermost, tryLstat, tryReaddir } from '../../system/fs/probe'
import { logged } from '../../system/log'
import type { Environment } from '../../system/shell/variables'
import { findAccess } from '../plan/access-rules'
import type { SandboxPlan } from '../plan/plan'

interface Version {
  bytes: Buffer
  mode: number
  isLink: boolean
}

const isSame = (one?: Version, other?: Version): boolean =>
  one && other ? one.isLink === other.isLink && one.bytes.equals(other.bytes) : one === other

/** The commits and file versions that no command of this session can have made up. */
export class KnownVersions {
  readonly #commits = new Map<string, Set<string>>()
  readonly #versions = new Map<string, Version[]>()

  constructor(private readonly environment: () => Promise<Environment>) {}

  /** Call it before each command that may write. The first call for a repository notes where all its refs are. */
  async noteStart(top: string): Promise<void> {
    if (!this.#commits.has(top)) this.#commits.set(top, new Set(await this.tips(top, [])))
  }

  addCommits(top: string, commits: readonly string[]): void {
    for (const commit of commits) this.#commits.get(top)?.add(commit)
  }

  addVersion(file: string, version: Version): void {
    const known = this.#versions.get(file) ?? []
    if (!known.some((one) => isSame(one, version))) this.#versions.set(file, [...known, version])
  }

  tips(top: string, refs: readonly string[]): Promise<string[]> {
    return listRefTips({ folder: top, environment: this.environment }, refs)
  }

  /** Without a version, whether some known commit lacks the file. */
  async has(top: string, file: string, version: Version | undefined): Promise<boolean> {
    if (this.#versions.get(file)?.some((one) => isSame(one, version))) return true
    const git = { folder: top, environment: this.environment }
    const ids = await listFileVersions(git, [...(this.#commits.get(top) ?? [])], path.relative(top, file))
    return ids.some((id) => (version ? id !== null && isBlob(version.bytes, id) : id === null))
  }
}

/**
 * A line of git commands alone may replace protected files, as a rebase must when the base has changed a hook.
 * Afterwards each such file must be a version that the repository already had, or the file is restored.
 */
export class OpenedFiles {
  #before = new Map<string, Version>()
  #remoteTips = new Map<string, string[]>()

  constructor(
    private readonly plan: SandboxPlan,
    private readonly known: KnownVersions,
    private readonly environment: Environment,
  ) {}

  async accept(): Promise<void> {
    if (this.plan.opened.length === 0) return
    this.#before = await this.#read()
    for (const [file, version] of this.#before) this.known.addVersion(file, version)
    for (const { top } of this.plan.git.repositories) {
      await this.known.noteStart(top)
      this.#remoteTips.set(top, await this.known.tips(top, ['refs/remotes']))
    }
  }

  /** `block` renames a file to a harmless name. */
  async check(block: (file: string) => Promise<void>): Promise<string[]> {
    if (this.plan.opened.length === 0) return []
    for (const [top, before] of this.#remoteTips) {
      const fetched = (await this.known.tips(top, ['refs/remotes'])).filter((tip) => !before.includes(tip))
      this.known.addCommits(top, fetched)
    }
    const now = await this.#read()
    const changed = [...new Set([...this.#before.keys(), ...now.keys()])].filter(
      (file) => !isSame(this.#before.get(file), now.get(file)),
    )
    if (changed.length === 0) return []
    for (const { top, refs } of this.plan.git.protectedBranches)
      this.known.addCommits(top, await this.known.tips(top, refs))

    const findings: string[] = []
    for (const file of changed) {
      const before = this.#before.get(file)
      if (await this.#isAcceptable(file, before, now.get(file)).catch(logged(`check ${file}`))) continue
      if (await tryLstat(file)) await block(file)
      if (!before) continue
      await mkdir(path.dirname(file), { recursive: true })
      await (before.isLink
        ? symlink(before.bytes, file)
        : writeFile(file, before.bytes, { flag: 'wx', mode: before.mode }))
      findings.push(`${file} was restored, because no branch had that version before`)
    }
    this.#before = await this.#read()
    return findings
  }

  async #isAcceptable(file: string, before: Version | undefined, now: Version | undefined): Promise<boolean> {
    const { directories, checkouts } = this.plan.git
    if (directories.includes(path.dirname(file))) {
      if (!before || !now || now.isLink) return false
      const git = { folder: '/', environment: async () => this.environment }
      const [old, current] = await Promise.all([parseConfig(git, before.bytes), parseConfig(git, now.bytes)])
      return diffConfigs(old, current).every(([key, values]) => isHarmlessSetting(key, values))
    }
    const top = findInnermost(checkouts, file)
    return top !== undefined && path.basename(file) !== '.git' && this.known.has(top, file, now)
  }

  async #read(): Promise<Map<string, Version>> {
    const versions = new Map<string, Version>()
    const visit = async (target: string): Promise<void> => {
      const entry = await tryLstat(target)
      if (!entry || findAccess(this.plan.fileAccess.rules, target) !== 'write' || target.endsWith('.blocked'))
        return
      if (entry.isDirectory()) {
        for (const { name } of await tryReaddir(target)) await visit(path.join(target, name))
        return
      }
      const isLink = entry.isSymbolicLink()
      let bytes = Buffer.alloc(0)
      if (isLink) bytes = await readlink(target, 'buffer')
      else if (entry.isFile()) bytes = await readFile(target)
      versions.set(target, { bytes, mode: entry.mode, isLink })
    }
    await Promise.all(this.plan.opened.map(visit))
    return versions
  }
}
