import type { Brokered, Config } from './broker/request'
import { Declined } from './requests'

const MAX_HELD_BYTES = 64 * 1024
const UPDATE = /^([0-9a-f]{40,64}) [0-9a-f]{40,64} ([^\0\n]+)(?:\0[^\n]*)?\n?$/
const PACKET_HEADER = /^[0-9a-f]{4}$/
const HELPER_COMMAND =
  /^(|capabilities|list( for-push)?|(option|fetch) .*|stateless-connect git-upload-pack)$/

/** Takes a program's input, and gives what may reach it. It throws at the first thing that may not. */
export type InputGuard = (input: AsyncIterable<Buffer>) => AsyncIterable<Buffer>

/**
 * Whether the approved line may change a ref that the remote already has. Another program of the line, such
 * as a test that a hook runs, must not use the push to change other branches.
 */
export function mayChange({ confinement, branchesAtStart }: Brokered, config: Config, ref: string): boolean {
  const named = confinement.git?.pushes
  if (!named || named === 'any') return named === 'any'
  const shortName = (name: string): string => name.replace(/^refs\/(heads|tags)\//, '')
  const local = [...named, ...branchesAtStart].map(shortName)
  const upstreams = config.get('push.default')?.includes('upstream')
    ? local.flatMap((branch) => config.get(`branch.${branch}.merge`) ?? [])
    : []
  return [...local, ...upstreams.map(shortName)].includes(shortName(ref))
}

const notApproved = (ref: string): Declined =>
  new Declined(`The approved line does not push ${ref}. Run git push by itself, and name the branch.`)

/** `inspect` gives the length of the first whole item, 0 while there is none, or `null` once the rest is plain data. */
function guard(inspect: (held: Buffer) => Promise<number | null> | number | null): InputGuard {
  return async function* (input) {
    let held: Buffer | null = Buffer.alloc(0)
    for await (const chunk of input) {
      if (held) held = Buffer.concat([held, chunk])
      else yield chunk
      while (held) {
        const length: number | null = await inspect(held)
        if (length === 0 && held.length > MAX_HELD_BYTES)
          throw new Declined('Git sent a line that is too long.')
        if (length === 0) break
        yield held.subarray(0, length ?? held.length)
        held = length === null ? null : held.subarray(length)
      }
    }
  }
}

/** For `git-receive-pack`, whose input opens with a packet for each ref and then an empty packet. */
export function guardPackets(isAllowed: (ref: string) => boolean): InputGuard {
  return guard((held) => {
    const header = held.toString('latin1', 0, 4)
    if (header === '0000') return null
    const length = PACKET_HEADER.test(header) ? parseInt(header, 16) : 4
    if (held.length < Math.max(4, length)) return 0
    const packet = held.toString('utf8', 4, length)
    const [, old = '', ref] = UPDATE.exec(packet) ?? []
    if (ref && /[^0]/.test(old) && !isAllowed(ref)) throw notApproved(ref)
    if (ref || /^shallow [0-9a-f]+\n?$/.test(packet)) return length
    throw new Declined('A signed push has to run outside the sandbox.')
  })
}

/** For a remote helper, whose input is a command a line. */
export function guardHelperCommands(isAllowed: (ref: string) => Promise<boolean>): InputGuard {
  return guard(async (held) => {
    // Only a fetch goes on in packets. At any other point, the helper ends on a line that starts like this.
    if (PACKET_HEADER.test(held.toString('latin1', 0, 4))) return null
    const end = held.indexOf('\n')
    if (end < 0) return 0
    const line = held.toString('utf8', 0, end)
    const ref = /^push [^:]*:(refs\/[^\s*:]+)$/.exec(line)?.[1]
    if (ref && !(await isAllowed(ref))) throw notApproved(ref)
    if (ref || HELPER_COMMAND.test(line)) return end + 1
    throw new Declined('That kind of transfer has to run outside the sandbox.')
  })
}
