import { realpath } from 'node:fs/promises'
import type { AppEvent } from '#contract/events'
import { listStoredSessions } from '../history/listing'
import type { Launch } from '#contract/launch'
import { TrustStore } from '../settings/trust'
import type { StoragePaths } from '../system/storage/paths'
import type { AppModel, EngineFacts } from './app-model'

/**
 * What the window showed last, from the stored files alone, so that the page can draw it while the engine
 * loads. `null` unless that is a session which this launch will show again.
 */
export async function firstScreen(
  model: AppModel,
  storage: StoragePaths,
  { folder, options, ...aboutSession }: Launch,
): Promise<AppEvent | null> {
  const { tabs, activeRoot } = model.stored
  const tab = tabs.find(({ root }) => root === activeRoot)
  if (!tab || Object.values(aboutSession).some((value) => value !== undefined)) return null
  const { root, sessionId } = tab
  const trust = new TrustStore(storage.own('trust.json'), (aside) => model.notify('file-set-aside', aside))
  const [shown, isTrusted, sessions] = await Promise.all([
    realpath(folder ?? root),
    options.trust ?? trust.isTrusted(tab.origin ?? root),
    listStoredSessions(storage.project(root), root),
  ])
  if (shown !== root || !isTrusted || !sessions.some(({ id }) => id === sessionId)) return null

  const assumed: EngineFacts = {
    projects: {
      isTrusted: (one) => one === root,
      untrusted: () => Promise.resolve([]),
      originOf: (one) => tabs.find((other) => other.root === one)?.origin ?? one,
    },
    models: { status: () => Promise.resolve({ ready: true, baseUrl: '', model: '', key: 'none' }) },
  }
  return { type: 'first-screen', state: await model.state(assumed), sessions }
}
