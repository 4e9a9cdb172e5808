import { TurnError, CommandError } from '#contract/errors'
import { ownPlaces } from '../../settings/places'
import { runCheck } from '../../models/profiles/connection-test'
import { findImports, type FoundImport } from '../../models/profiles/imports'
import { findServers } from '../../models/profiles/local-servers'
import type { DomainHandlers, EngineParts } from './parts'

export function modelCommands({
  services,
  launchEnvironment,
}: EngineParts): DomainHandlers<'model' | 'provider' | 'webSearch'> {
  const { models, blobs, secrets, storage, webSearch } = services
  const { providers } = models
  let checking = new AbortController()

  /** Never a project's files: whoever wrote the project would choose where the user's code is sent. */
  function importable(): Promise<FoundImport[]> {
    const places = ownPlaces({ root: storage.home, origin: storage.home }, storage, launchEnvironment)
    return findImports(
      places.flatMap(({ scope, format, file }) => (scope === 'user' && format === 'settings' ? file : [])),
    )
  }

  /** Hosts are sent the new providers. */
  function announce<Result>(change: Promise<Result>): Promise<Result> {
    return change.finally(() => services.emit({ type: 'providers-changed' }))
  }

  return {
    'webSearch.status': () => webSearch.status(),
    'webSearch.save': (choice) => announce(webSearch.save(choice)),
    'webSearch.test': () => webSearch.test(),

    'provider.list': () => providers.list(),
    'provider.save': (input) => announce(providers.save({ ...input, provider: input.provider ?? null })),
    'provider.remove': ({ provider }) => announce(providers.remove(provider)),
    'provider.models': ({ provider, refresh }) => models.offer(provider, refresh),
    'provider.setDefault': ({ model }) => announce(providers.setDefault(model)),
    'provider.setFavourite': ({ model, isFavourite }) => announce(providers.setFavourite(model, isFavourite)),

    'model.status': () => models.status(),
    'model.save': (input) => announce(models.save(input)),
    'model.list': ({ endpoint }) => models.list(endpoint),
    'model.options': ({ baseUrl }) => providers.optionsAt(baseUrl),
    async 'model.describe'({ model }) {
      try {
        const { limits, hasVision } = await models.open(model)
        return { contextWindow: limits.contextWindow, hasVision }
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
      const found = (await importable()).find(({ offer }) => offer.id === id)
      if (!found)
        throw new CommandError('bad-request', 'Those settings no longer hold an endpoint to import.')
      return announce(models.import({ ...found.offer, key: found.key, options: found.options }))
    },
  }
}
