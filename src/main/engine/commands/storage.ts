import { rm, stat } from 'node:fs/promises'
import path from 'node:path'
import type { EngineCommandName, Handlers } from '#contract/commands'
import { OLD_SESSION_DAYS } from '#contract/history'
import { CommandError } from '#contract/errors'
import { lockSession } from '../../history/session-lock'
import { LOG_SUFFIX } from '../../history/log-format'
import { bytesUnder, listData, dataFolder, imageFolder, removeUnusedImages } from '../../history/stored-data'
import { DAY_MS } from '../../system/storage/store-sweep'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'

const remove = (file: string): Promise<void> => rm(file, { recursive: true, force: true })

export function storageCommands(
  projects: Projects,
  { storage, emit }: Services,
): Handlers<Extract<EngineCommandName, `storage.${string}`>> {
  /** False for a session that is on screen or at work, here or in another process. */
  async function whileHolding(id: string, work: () => Promise<void>): Promise<boolean> {
    const claim = await lockSession(storage.own('claims'), id)
    if (claim) await work().finally(() => claim.release())
    return claim !== null
  }

  async function deleteSession(log: string): Promise<boolean> {
    const sessionId = path.basename(log, LOG_SUFFIX)
    const root = projects.roots.find((open) => storage.project(open) === path.dirname(log))
    const registry = root !== undefined && projects.isTrusted(root) ? projects.sessionsOf(root) : null
    // One that is hidden stays open while it remembers an approval, say.
    if (registry?.opened.some(({ id, isUnused }) => id === sessionId && isUnused))
      return registry.delete(sessionId).then(
        () => true,
        () => false,
      )
    return whileHolding(sessionId, async () => {
      await remove(log)
      await remove(storage.own('output', sessionId))
      if (root) emit({ type: 'session-deleted', sessionId, root })
    })
  }

  return {
    async 'storage.measure'({ kind }) {
      const images = kind === 'sessions' ? [imageFolder(storage)] : []
      const bytes = await bytesUnder([...(await listData(kind, storage)), ...images])
      return { folder: dataFolder(kind, storage), bytes }
    },
    async 'storage.clear'({ kind, onlyOld, images }) {
      const { turns, jobs } = await projects.runningWork()
      if (turns + jobs > 0) throw new CommandError('storage-busy', '')
      let kept = 0
      for (const file of await listData(kind, storage)) {
        if (onlyOld && Date.now() - (await stat(file)).mtimeMs < OLD_SESSION_DAYS * DAY_MS) continue
        if (kind === 'sessions') kept += Number(!(await deleteSession(file)))
        else if (kind === 'output')
          kept += Number(!(await whileHolding(path.basename(file), () => remove(file))))
        else await remove(file)
      }
      if (kind === 'undo') await remove(storage.own('git-copies'))
      if (kind === 'sessions') await removeUnusedImages(storage, images)
      return kept
    },
  }
}
