import { readdir, readFile, realpath, stat } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import { CommandError } from '#contract/errors'
import { findGitDirectory, namedDirectory } from '../../git/head'
import { repositoryTop } from '../../git/repository'
import { linkedDirectory, findOrigin, relink, repairWorktrees } from '../../git/worktree-link'
import { lockSession } from '../../history/session-lock'
import { LOG_SUFFIX } from '../../history/log-format'
import { unlessMissing } from '../../system/errors'
import { readFolderId, settleFolderId, withParents } from '../../system/fs/folder-id'
import { afterMoves, type Move } from '../../system/fs/moves'
import { isInside, shownPath } from '../../system/fs/paths'
import { makePrivateFolder } from '../../system/fs/private-files'
import { logError, loggedUnlessMissing } from '../../system/log'
import { VersionedJsonFile } from '../../system/storage/versioned-json'
import { exists } from '../../worktrees/files'
import { findLogs, moveLog, readHeader } from './logs'
import { moveData, type Stores } from './move-data'
import { findUnrecordedMove, likelyParentMoves } from './unrecorded'

const placeSchema = z.object({ path: z.string(), id: z.string() })
const folderSchema = placeSchema.extend({ parents: z.array(placeSchema) })
type Folder = z.infer<typeof folderSchema>

const schema = z.object({
  version: z.literal(1),
  /** The id of the folder that holds this file. In a restored backup it differs, as do all the others. */
  home: z.string().nullable(),
  folders: z.array(folderSchema),
})

/** Added to the path of a folder whose place another has taken. */
export const ASIDE = / \(replaced [\d-]+\)/

/** Closes what is open in these folders, before their data moves. */
type Close = (folders: readonly string[]) => Promise<void>

async function describe(folder: string): Promise<Folder | null> {
  const places = await Promise.all(
    withParents(folder).map(async (one) => ({ path: one, id: (await readFolderId(one)) ?? '' })),
  )
  const [own, ...parents] = places
  return own?.id ? { ...own, parents: parents.filter(({ id }) => id) } : null
}

/** One folder can have two paths at once, as with a bind mount. */
async function isStillThere({ path: folder, id }: Folder): Promise<boolean> {
  return (await readFolderId(folder)) === id && (await realpath(folder)) === folder
}

async function isRenamed({ path: folder, id }: Folder): Promise<boolean> {
  const parent = path.dirname(folder)
  const names = await readdir(parent).catch(loggedUnlessMissing('list the folders beside a project'))
  // An entry that cannot be read is not the project.
  const ids = await Promise.all(
    (names ?? []).map((name) => readFolderId(path.join(parent, name)).catch(() => null)),
  )
  return ids.includes(id)
}

function parentMoves(before: Folder, now: Folder): Move[] {
  return before.parents.flatMap(({ path: from, id }) => {
    const to = now.parents.find((parent) => parent.id === id)?.path
    return to && to !== from ? { from, to } : []
  })
}

/** Data is stored by path. This class knows which folder each path meant, and makes the data follow that folder. */
export class KnownFolders {
  readonly #file: VersionedJsonFile<z.infer<typeof schema>>

  constructor(
    private readonly stores: Stores,
    onSetAside: (file: string) => void,
  ) {
    const empty = { version: 1 as const, home: null, folders: [] }
    this.#file = new VersionedJsonFile({
      file: stores.storage.own('folders.json'),
      schema,
      empty,
      onSetAside,
    })
  }

  /** Called before a folder is opened. Runs no git, and gives the moves that were found. */
  async follow(root: string, close: Close): Promise<Move[]> {
    const top = (await repositoryTop(root)) ?? root
    const own = await this.#follow(root, top, close)
    const origin = await findOrigin(root)
    return origin === root ? own : [...own, ...(await this.follow(origin, close))]
  }

  async #follow(root: string, top: string, close: Close): Promise<Move[]> {
    const paths = [...new Set([top, root])]
    await Promise.all(paths.map(settleFolderId))
    const present = (await Promise.all(paths.map(describe))).filter((folder) => folder !== null)
    const known = await this.#read()
    const isKnown = (folder: Folder): boolean =>
      known.some((one) => one.path === folder.path && one.id === folder.id)
    if (present.every(isKnown)) return []

    const work = async (): Promise<Move[]> => {
      const moves: Move[] = []
      for (const folder of present) moves.push(...(await this.#recognise(folder, root, top, close)))
      return moves
    }
    const isNew = !known.some((one) => present.some(({ path: at, id }) => one.path === at || one.id === id))
    return this.stores.worktreeRecords.exclusively('folders', work).catch((error: unknown) => {
      // A new folder has nothing to inherit, so a full or read-only disk need not keep it from opening.
      if (!isNew || error instanceof CommandError) throw error
      logError('record a new folder', error)
      return []
    })
  }

  async #recognise(folder: Folder, root: string, top: string, close: Close): Promise<Move[]> {
    const known = await this.#read()
    const former = known.find((one) => one.path === folder.path)
    if (former?.id === folder.id) return []
    const sameId = known.filter((one) => one.id === folder.id)
    const gone = await Promise.all(sameId.map(async (one) => ((await isStillThere(one)) ? [] : [one])))
    const [before] = gone.flat()

    const moves: Move[] = []
    if (former && (before || !(await this.#isRemade(folder.path, top)))) {
      // The data waits under a path that no folder has, until its own folder is opened somewhere.
      const aside = { from: former.path, to: `${former.path} (replaced ${former.id})` }
      if (before || (await isRenamed(former))) moves.push(...(await this.#move([aside], [], close)))
      else await this.#withdrawTrust(aside, close)
    }
    if (before) {
      const move = { from: before.path, to: folder.path }
      if (ASIDE.test(before.path)) await this.#restoreSessions(before.path, folder.path, close)
      moves.push(...(await this.#moveWithWorktrees(move, parentMoves(before, folder), close)))
    } else if (folder.path === top) {
      const recorded = known.map((one) => one.path)
      const move = await findUnrecordedMove(this.stores.storage, root, top, recorded)
      if (move) moves.push(...(await this.#moveWithWorktrees(move, await likelyParentMoves(move), close)))
    }
    await this.#update((folders) => [...folders.filter((one) => one.path !== folder.path), folder])
    return moves
  }

  /** A backup or a new clone in the place of a deleted folder keeps its sessions, but its files are not trusted yet. */
  async #withdrawTrust(aside: Move, close: Close): Promise<void> {
    await close([aside.from])
    await this.stores.trust.move([aside])
    await this.#update((known) => known.map((one) => ({ ...one, path: afterMoves([aside], one.path) })))
  }

  /** The folder was not deleted after all, so it gets back the sessions from before another took its place. */
  async #restoreSessions(aside: string, to: string, close: Close): Promise<void> {
    const { storage } = this.stores
    const move = { from: aside.replace(ASIDE, ''), to }
    const replacedAt = (await unlessMissing(stat(move.from)))?.birthtimeMs
    if (!replacedAt || move.from === to) return
    await close([move.from])
    for (const log of await findLogs(storage, [move])) {
      if (((await readHeader(log.file))?.createdAt ?? Infinity) >= replacedAt) continue
      const lock = await lockSession(storage.own('claims'), path.basename(log.file, LOG_SUFFIX))
      if (lock) await moveLog(storage, log, [move]).finally(() => lock.release())
    }
  }

  /** Git removes and makes tracked folders and worktrees, and they are still the same project. */
  async #isRemade(folder: string, top: string): Promise<boolean> {
    if (folder !== top) {
      const index = await unlessMissing(readFile(path.join((await findGitDirectory(top)) ?? top, 'index')))
      return index?.includes(`${shownPath(top, folder)}/`) === true
    }
    const directory = await linkedDirectory(top)
    return directory !== null && !isInside(top, directory)
  }

  async #moveWithWorktrees(move: Move, around: Move[], close: Close): Promise<Move[]> {
    // Git's links still name the path from before the data was set aside.
    const moves = [{ from: move.from.replace(ASIDE, ''), to: move.to }, ...around]
    const named = await namedDirectory(move.to)
    const directory = named && afterMoves(moves, named)
    const isWorktree = directory && (await exists(path.join(directory, 'commondir')))
    if (named && isWorktree) await relink({ from: named, to: directory }, moves[0] ?? move)
    const common = directory ?? path.join(move.to, '.git')
    const worktrees = isWorktree ? [] : await repairWorktrees(common, moves)
    await close(worktrees.map(({ from }) => from))
    const beside = worktrees.filter(({ from, to }) => from !== to && !isInside(move.to, to))
    return this.#move([move, ...beside], around, close)
  }

  async #move(folders: Move[], around: Move[], close: Close): Promise<Move[]> {
    await close(folders.flatMap(({ from, to }) => [from, to]))
    const paths = (await this.#read()).map((one) => one.path)
    await moveData(this.stores, folders, around, paths)
    await this.#update((known) => known.map((one) => ({ ...one, path: afterMoves(folders, one.path) })))
    return folders
  }

  async #read(): Promise<Folder[]> {
    const { home, folders } = await this.#file.read()
    return home === (await readFolderId(this.stores.storage.own())) ? folders : []
  }

  async #update(change: (folders: Folder[]) => Folder[]): Promise<void> {
    const own = this.stores.storage.own()
    await makePrivateFolder(own)
    const home = await readFolderId(own)
    await this.#file.update((stored) => ({
      version: 1,
      home,
      folders: change(stored.home === home ? stored.folders : []),
    }))
  }
}
