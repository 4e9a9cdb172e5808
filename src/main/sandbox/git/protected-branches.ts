import { mkdir, rm, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { type Git, unlessGitFails } from '../../git/git'
import { listDirectRefs, overwriteRef } from '../../git/recovery'
import { tryLstat, tryReadText } from '../../system/fs/probe'
import { realPath } from '../../system/fs/real-path'
import { logged } from '../../system/log'
import type { Environment } from '../../system/shell/variables'

/** Git writes a branch's log just before the branch. */
const LOCK_WAIT_MS = 300

/** Branches that a command must leave where they are: the worktree's base, and those of other checkouts. */
export interface ProtectedBranches {
  top: string
  common: string
  refs: string[]
}

interface Position {
  id: string | undefined
  log: { inode: number; size: number } | undefined
}

export const reflogPath = (common: string, ref: string): string => path.join(common, 'logs', ref)

/** The branch of a git directory. HEAD is detached during a rebase. */
export async function readCheckedOutBranch(directory: string): Promise<string | undefined> {
  for (const name of ['HEAD', 'rebase-merge/head-name', 'rebase-apply/head-name']) {
    const ref = /^(?:ref: )?(refs\/heads\/\S+)\s*$/.exec(await tryReadText(path.join(directory, name)))?.[1]
    if (ref) return ref.includes('/.') ? undefined : ref
  }
  return undefined
}

/** Git does not move a branch whose log it cannot write. A mount needs that file to exist. */
export async function ensureLog(common: string, ref: string): Promise<void> {
  const log = reflogPath(common, ref)
  if ((await tryLstat(log)) || (await tryLstat(path.join(common, 'reftable')))) return
  if ((await realPath(log).catch(() => null)) !== log) return
  await mkdir(path.dirname(log), { recursive: true })
    .then(() => writeFile(log, '', { flag: 'a' }))
    // The branch is still checked after the command.
    .catch(logged('create the log of a protected branch'))
}

/**
 * Finds a protected branch that a command moved by writing the ref's file. The branch's owner also writes the
 * reflog, which is read-only for commands.
 */
export class BranchWatch {
  readonly #protected: ProtectedBranches
  readonly #git: Git
  #positions = new Map<string, Position>()

  constructor(protectedBranches: ProtectedBranches, environment: Environment) {
    this.#protected = protectedBranches
    this.#git = { folder: protectedBranches.top, environment: async () => environment }
  }

  async accept(): Promise<void> {
    this.#positions = await this.#read()
  }

  /** Restores the moved branches, and gives a sentence for each branch. */
  async check(): Promise<string[]> {
    const findings: string[] = []
    const [before, now] = [this.#positions, await this.#read()]
    for (const [ref, position] of now) {
      const finding = await this.#checkBranch(ref, before.get(ref), position)
      if (finding) findings.push(finding)
    }
    this.#positions = findings.length > 0 ? await this.#read() : now
    return findings
  }

  async #checkBranch(ref: string, before: Position | undefined, now: Position): Promise<string | null> {
    const { common } = this.#protected
    if (!before?.id || (now.id === before.id && now.log?.size === before.log?.size)) return null
    // Only a program outside the sandbox can remove the log, as it does when it deletes or renames the branch.
    if (before.log && !now.log) return null
    const name = ref.replace('refs/heads/', '')
    if (!before.log || now.log?.inode !== before.log.inode) {
      return now.id === before.id ? null : `${name} moved meanwhile, so tell the user if the command moved it`
    }
    const lastLine = (await tryReadText(reflogPath(common, ref))).trimEnd().split('\n').at(-1)
    const expected = (now.log.size > before.log.size && lastLine?.split(' ')[1]) || before.id
    const file = path.join(common, ref)
    if (now.id === expected || (await this.#isBeingMoved(ref, now))) return null

    const kept = `refs/coppice/blocked/${name}`
    if (now.id) await unlessGitFails(overwriteRef(this.#git, kept, now.id))
    if ((await realPath(path.dirname(file))) !== path.dirname(file))
      throw new Error(`${name} leads through a link`)
    for (const stale of [`${file}.lock`, ...(now.id ? [] : [file])])
      await rm(stale, { recursive: true, force: true })
    await overwriteRef(this.#git, ref, expected, 'Coppice: restored')
    return `the branch ${name} was restored${now.id ? `, and the commit that it had been moved to is kept as ${kept}` : ''}`
  }

  async #isBeingMoved(ref: string, seen: Position): Promise<boolean> {
    await sleep(LOCK_WAIT_MS)
    const later = (await this.#read()).get(ref)
    return later?.id !== seen.id || later?.log?.size !== seen.log?.size
  }

  async #read(): Promise<Map<string, Position>> {
    const { common, refs } = this.#protected
    const logs = await Promise.all(refs.map((ref) => tryLstat(reflogPath(common, ref))))
    const ids = await listDirectRefs(this.#git, refs)
    return new Map(
      refs.map((ref, index) => {
        const log = logs[index]
        return [ref, { id: ids.get(ref), log: log ? { inode: log.ino, size: log.size } : undefined }]
      }),
    )
  }
}
