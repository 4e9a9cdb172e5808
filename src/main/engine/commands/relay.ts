import { CommandError } from '#contract/errors'
import { KeyHolder } from '../../models/relay/key-holder'
import type { Relay } from '../../models/relay/relay'
import type { ServiceCaller } from '../client-services'
import type { DomainHandlers, EngineParts } from './parts'

export function relayCommands(
  { services, launchEnvironment, relay }: EngineParts,
  client: ServiceCaller,
): DomainHandlers<'relay'> {
  const { models, webSearch, fetch } = services
  const keyHolder = new KeyHolder({ models, webSearch, fetch, environment: launchEnvironment })

  function onOwnMachine(): KeyHolder {
    if (relay) throw new CommandError('bad-request', 'An engine on a host does not relay for others.')
    return keyHolder
  }

  function onHost(): Relay {
    if (!relay) throw new CommandError('bad-request', 'This engine uses its own providers.')
    return relay
  }

  return {
    'relay.describe': ({ withKeys }) => onOwnMachine().describe(withKeys),
    'relay.open': (request) => onOwnMachine().open(request),
    'relay.read': ({ id }) => onOwnMachine().read(id),
    'relay.close': ({ id }) => onOwnMachine().close(id),

    'relay.update': (setup) => onHost().update(client, setup),
    'relay.receive': ({ id, part }) => onHost().receive(client, id, part),
  }
}
