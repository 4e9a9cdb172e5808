import path from 'node:path'
import type { EngineCommandName, Handlers } from '#contract/commands'
import { COPIED_NOTICE, type ForeignSession, type SessionHit } from '#contract/history'
import { CommandError } from '#contract/errors'
import { listStoredSessions } from '../../history/listing'
import { LOG_SUFFIX } from '../../history/log-format'
import { toMarkdown } from '../../history/markdown'
import type { SearchRequest } from '../../history/search-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startSearch from '../../history/search-thread?nodeWorker'
import { userHomes } from '../../settings/places'
import { runInThread } from '../../system/process/worker-job'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import { titleFrom } from '#contract/titles'

const SEARCH_LIMIT_MS = 30_000

export function historyCommands(
  projects: Projects,
  { storage, blobs }: Services,
  environment: NodeJS.ProcessEnv,
): Handlers<Extract<EngineCommandName, `history.${string}`>> {
  let searching: AbortController | undefined

  async function logsOf(root: string): Promise<(SearchRequest['logs'][number] & { updatedAt: number })[]> {
    const folder = storage.project(root)
    return (await listStoredSessions(folder, root)).map(({ id, updatedAt }) => ({
      root,
      sessionId: id,
      file: path.join(folder, id + LOG_SUFFIX),
      updatedAt,
    }))
  }

  async function foreign(root: string, only?: string): Promise<ForeignSession[]> {
    const { listTranscripts } = await import('../../history/foreign/transcripts')
    const found = await listTranscripts(
      userHomes(storage, environment),
      projects.sessionsOf(root).project.root,
      only,
    )
    return found.map((session) => ({ ...session, title: titleFrom(session.title) }))
  }

  return {
    async 'history.search'({ roots, query }) {
      searching?.abort()
      const { signal } = (searching = new AbortController())
      const logs = (await Promise.all(roots.filter((root) => projects.isTrusted(root)).map(logsOf)))
        .flat()
        .sort((one, other) => other.updatedAt - one.updatedAt)
        .map(({ updatedAt: _updatedAt, ...log }) => log)
      return runInThread<SessionHit[]>(
        startSearch,
        { query, logs },
        { limitMs: SEARCH_LIMIT_MS, signal },
      ).catch((error: unknown) => (signal.aborted ? [] : Promise.reject(error)))
    },
    'history.markdown': (at) =>
      projects.inSession(at, ({ summary: { title }, path: entries }) => ({
        title,
        text: toMarkdown(title, entries),
      })),
    'history.foreign': ({ root }) => foreign(root),
    async 'history.copy'({ root, file }) {
      const [original] = await foreign(root, file)
      if (!original) throw new CommandError('session-missing', file)
      const { readTranscript } = await import('../../history/foreign/transcripts')
      const copy = { id: path.basename(file, '.jsonl'), path: await readTranscript(file, blobs) }
      const { id: sessionId } = await projects.sessionsOf(root).adopt(copy, original.title)
      return projects.inSession({ root, sessionId }, async (session) => {
        await session.recorder.record({ type: 'notice', source: COPIED_NOTICE, text: file })
        return session.summary
      })
    },
  }
}
