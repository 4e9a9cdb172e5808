import { TurnError, CommandError } from '#contract/errors'
import { ownPlaces } from '../../settings/places'
import { runCheck } from '../../models/profiles/connection-test'
import { findImports, type FoundImport } from '../../models/profiles/imports'
import { findServers } from '../../models/profiles/local-servers'
import type { DomainHandlers, EngineParts } from './parts'

export function modelCommands({
  services,
  launchEnvironment,
}: EngineParts): DomainHandlers<'model' | 'webSearch'> {
  const { models, blobs, secrets, storage, webSearch } = services
  let checking = new AbortController()

  /** Never a project's files: whoever wrote the project would choose where the user's code is sent. */
  function importable(): Promise<FoundImport[]> {
    const places = ownPlaces({ root: storage.home, origin: storage.home }, storage, launchEnvironment)
    return findImports(
      places.flatMap(({ scope, format, file }) => (scope === 'user' && format === 'settings' ? file : [])),
    )
  }

  return {
    'webSearch.status': () => webSearch.status(),
    'webSearch.save': (choice) => webSearch.save(choice),
    'webSearch.test': () => webSearch.test(),

    'model.status': () => models.status(),
    'model.save': (input) => models.save(input),
    'model.list': ({ endpoint }) => models.list(endpoint),
    'model.options': ({ baseUrl }) => models.optionsAt(baseUrl),
    async 'model.describe'({ model }) {
      try {
        const { limits, isCrampedByOllama, hasVision } = await models.open(model)
        return { contextWindow: limits.contextWindow, isCrampedByOllama, hasVision }
      } catch (error) {
        if (error instanceof TurnError) return null
        throw error
      }
    },
    'model.check'({ check, ...typed }) {
      checking.abort()
      const { signal } = (checking = new AbortController())
      // The image is sent whatever is believed of the model, since the point is to find out.
      return models.withUnsaved(typed, { vision: true }, (open) =>
        runCheck({ check, open, blobs, secrets, signal }),
      )
    },
    'model.stopCheck': () => checking.abort(),
    'model.findServers': () => findServers(launchEnvironment, fetch),
    'model.findImports': async () => (await importable()).map(({ offer }) => offer),
    async 'model.import'({ id }) {
      const found = (await importable()).find(({ offer }) => offer.id === id && offer.address !== 'unknown')
      if (!found)
        throw new CommandError('bad-request', 'Those settings no longer hold an endpoint to import.')
      const { baseUrl, model } = found.offer
      const named = Object.fromEntries(Object.entries(found.options).filter(([, value]) => value))
      const options = { ...(await models.optionsAt(baseUrl)), ...named }
      return models.save({ baseUrl, model, key: found.key || undefined, options })
    },
  }
}
