import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import os from 'node:os'

/** Empty where there is none, as in many containers. */
function readMachineId(): string {
  try {
    return readFileSync('/etc/machine-id', 'utf8').trim()
  } catch {
    return ''
  }
}

/** Cloned machines share a machine id, so the name counts too. Other systems change their name with the network. */
const description = process.platform === 'linux' ? `${readMachineId()} ${os.hostname()}` : process.platform

/** Tells apart the machines and containers that share a home folder. A pid means nothing on another host. */
export const THIS_HOST = createHash('sha256').update(description).digest('hex').slice(0, 12)

/** For the name of a file that has a pid in it. */
export const HOST_TAG = `@${THIS_HOST}`

/** A name without a tag is this host's. */
export function hasOtherHostsTag(name: string): boolean {
  return /@[0-9a-f]{12}/.test(name) && !name.includes(HOST_TAG)
}
