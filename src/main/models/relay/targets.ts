import { readFile, readlink } from 'node:fs/promises'
import type { Provider } from '#contract/model-commands'
import type { RelaySetup } from '#contract/relay'

/** The name holds the address, so that a request or a lent key never follows an edited provider elsewhere. */
export function nameProviderTarget({ id, baseUrl }: Provider): string {
  return `${id} ${baseUrl}`
}

export function nameSearchTarget({ service, address }: NonNullable<RelaySetup['search']>): string {
  return `${service} ${address}`
}

export function listTargetNames({ providers, search }: RelaySetup): string[] {
  return [...providers.map(nameProviderTarget), ...(search ? [nameSearchTarget(search)] : [])]
}

/** Names this machine's `localhost`, which a container may share. `null` on other systems than Linux. */
export function identifyLoopback(): Promise<string | null> {
  return Promise.all([
    readFile('/proc/sys/kernel/random/boot_id', 'utf8'),
    readlink('/proc/self/ns/net'),
  ]).then(
    ([boot, namespace]) => `${boot.trim()} ${namespace}`,
    () => null,
  )
}
