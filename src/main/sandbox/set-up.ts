import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import type { ProcessTree } from '../system/process/process-tree'
import { waitFor } from '../system/waiting'

/** A mount can hang on a dead file server. Past this, the command's own timeout takes over. */
const SET_UP_MS = 5000

export const SET_UP_CHANNELS = 3

/** Bubblewrap did not get as far as the command, often because a file went away meanwhile. */
export class SandboxSetupError extends Error {}

/** `mounts` follow those in the options. The descriptors are for `setUp`. */
export function setUpArguments(mounts: readonly string[]): string[] {
  return ['--args', '3', ...mounts, '--file', '4', '/dev/.mounted', '--block-fd', '5']
}

/** Hands bubblewrap its options, and lets the command start once every mount is made. */
export async function setUp(tree: ProcessTree, options: Buffer): Promise<void> {
  const [settings, receipt, release] = tree.channels
  if (!settings || !receipt || !release) throw new Error('bubblewrap was started without its channels')
  let hasFailed = false
  // Reading this is its last step. A connection that is closed with something unread ends in an error.
  const read = once(receipt.resume(), 'end').catch(() => (hasFailed = true))
  receipt.end('.')
  settings.end(options)
  await waitFor(read, SET_UP_MS)
  if (!hasFailed) return void release.end('.')

  const words = Promise.all(tree.outputs.map((output) => text(output).catch(() => '')))
  await tree.end()
  throw new SandboxSetupError((await words).join('').trim() || 'bubblewrap ended at once')
}
