import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import os from 'node:os'

let host: Promise<string> | undefined

/**
 * Tells apart the Linux machines and containers that share a home folder. Cloned machines share a machine id, so the
 * name counts too. Other systems rename themselves with the network, and all count as one host.
 */
export function identifyHost(): Promise<string | undefined> {
  if (process.platform !== 'linux') return Promise.resolve(undefined)
  host ??= readFile('/etc/machine-id', 'utf8')
    .catch(() => '')
    .then((id) => createHash('sha256').update(`${id.trim()} ${os.hostname()}`).digest('hex').slice(0, 12))
  return host
}
