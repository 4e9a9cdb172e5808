import { CommandError } from '#contract/errors'
import type { Provider, ProviderList } from '#contract/model-commands'
import { ENVIRONMENT_PROVIDER } from '#contract/model-refs'
import type { Profile, ProviderSource } from '../profiles/providers'
import type { Relay } from './relay'
import { nameProviderTarget } from './targets'

export async function refuseOnHost(): Promise<never> {
  throw new CommandError(
    'bad-request',
    'A host uses the providers and keys of your own computer. Change them in the settings there.',
  )
}

/** On a host: the providers of the user's own machine, without their keys. */
export class RelayedProviders implements ProviderSource {
  readonly fromInput = refuseOnHost
  readonly optionsAt = refuseOnHost
  readonly save = refuseOnHost
  readonly remove = refuseOnHost
  readonly setDefault = refuseOnHost
  readonly setFavourite = refuseOnHost

  constructor(private readonly relay: Relay) {}

  async list(): Promise<ProviderList> {
    const { providers, defaultProvider } = await this.relay.readSetup()
    return { providers, defaultProvider }
  }

  async withKey(provider: Provider): Promise<Profile> {
    const target = nameProviderTarget(provider)
    return {
      ...provider,
      key: { value: '', source: provider.key },
      problem: provider.name === ENVIRONMENT_PROVIDER ? (await this.relay.readSetup()).problem : undefined,
      relay: { target, fetch: this.relay.createFetch(target) },
    }
  }
}
