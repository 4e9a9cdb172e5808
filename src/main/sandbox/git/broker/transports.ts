import { mkdir, mkdtemp, writeFile } from 'node:fs/promises'
import path from 'node:path'
import type { GitConfig } from '../../../git/config-file'
import {
  httpHelperArguments,
  isLfsService,
  localServiceArguments,
  remoteLacksRef,
  sshServiceCommand,
} from '../../../git/sandbox-transport'
import { resolveAllExisting, resolveExisting } from '../../../system/fs/probe'
import { realPath } from '../../../system/fs/real-path'
import type { Environment } from '../../../system/shell/variables'
import { findAccess } from '../../plan/access-rules'
import type { Address } from '../addresses'
import {
  type BrokerContext,
  type InputGuard,
  type Program,
  type RequestByKind,
  RequestDeclined,
  type RequestSource,
} from './request'

const NOT_KNOWN =
  "Git gets the user's credentials only for the repository's remotes, and for an address that the approved line spells out."
const NO_PUSH = 'Only a line that shows git push can push. Run git push by itself.'

/** The hooks of a repository that the command can write must not run outside, and a hidden one stays hidden. */
async function isOnlyReadable({ plan }: BrokerContext, folder: string): Promise<boolean> {
  // Git looks for the repository in each of these places.
  const candidates = [folder, `${folder}.git`].flatMap((one) => [path.join(one, '.git'), one])
  if ((await resolveAllExisting(candidates)).length === 0) return false
  const real = await Promise.all(candidates.map((one) => realPath(one).catch(() => one)))
  return [...candidates, ...real].every((one) => findAccess(plan.fileAccess.rules, one) === 'read')
}

function sshProgram(
  { environment }: BrokerContext,
  { trustedConfig }: RequestSource,
  address: Extract<Address, { kind: 'ssh' }>,
  { service, isPush }: RequestByKind<'ssh'>,
): Program {
  const remoteCommand = sshServiceCommand(service, address.path, isPush)
  const ssh =
    environment.GIT_SSH_COMMAND || trustedConfig.get('core.sshcommand')?.at(-1) || '"${GIT_SSH:-ssh}"'
  const options = ['-o', 'SendEnv=GIT_PROTOCOL', ...(address.port ? ['-p', String(address.port)] : [])]
  return {
    file: '/bin/sh',
    args: ['-c', `${ssh} "$@"`, 'sh', ...options, address.destination, remoteCommand],
  }
}

/** The helper reads the repository's settings, so it gets only a repository whose settings commands cannot write. */
async function repositoryVariables(
  { plan, confinement, privateFolder }: BrokerContext,
  directory: string,
): Promise<Environment> {
  const real = (await resolveExisting(directory))?.path
  const known = plan.git.repositories.find(({ own }) => own === real)
  if (known?.own && confinement.isTrusted) return { GIT_DIR: known.own, GIT_COMMON_DIR: known.common }

  const empty = await mkdtemp(path.join(privateFolder, 'repository-'))
  await writeFile(path.join(empty, 'HEAD'), 'ref: refs/heads/main\n')
  await Promise.all(['refs', 'objects'].map((name) => mkdir(path.join(empty, name))))
  const objects = real && (await resolveExisting(path.join(known?.common ?? real, 'objects')))?.path
  const isWritable = objects && findAccess(plan.fileAccess.rules, objects) === 'write'
  return { GIT_DIR: empty, ...(isWritable && { GIT_OBJECT_DIRECTORY: objects }) }
}

async function httpProgram(
  context: BrokerContext,
  source: RequestSource,
  request: RequestByKind<'http'>,
): Promise<Program> {
  const { address, remote } = request
  const variables = await repositoryVariables(context, request.directory)
  const git = { folder: context.privateFolder, environment: async () => context.environment, variables }
  const name = source.config.has(`remote.${remote}.url`) ? remote : address
  return {
    file: context.git,
    args: httpHelperArguments(name, address),
    variables,
    guard: guardHelperCommands(async (ref) => {
      if (!context.confinement.git?.pushes) throw new RequestDeclined(NO_PUSH)
      return mayChange(context, source.config, ref) || remoteLacksRef(git, address, ref)
    }),
  }
}

/**
 * Git and its hooks stay in the sandbox. Only the program that carries the data to a remote runs outside,
 * so the command can fetch and push but never holds a key or a token.
 */
export async function transportProgram(
  context: BrokerContext,
  source: RequestSource,
  request: RequestByKind<'local' | 'ssh' | 'http'>,
): Promise<Program> {
  const { gate } = context
  const { git } = context.confinement
  if (request.kind === 'local' && !(await isOnlyReadable(context, request.address)))
    throw new RequestDeclined('')
  const address = await source.knownAddress(request.address)
  if (!address || address.kind !== request.kind) throw new RequestDeclined(NOT_KNOWN)
  if (address.kind !== 'local' && gate && !(await gate.permits(address.host, address.port ?? 22))) {
    throw new RequestDeclined('')
  }
  if (request.kind === 'http') return httpProgram(context, source, request)

  const { isPush, version } = request
  const program =
    request.kind === 'ssh' && address.kind === 'ssh'
      ? sshProgram(context, source, address, request)
      : { file: context.git, args: localServiceArguments(address.key, isPush) }
  if (isPush && !git?.pushes) throw new RequestDeclined(NO_PUSH)
  const isLfs = request.kind === 'ssh' && isLfsService(request.service)
  return {
    ...program,
    variables: version ? { GIT_PROTOCOL: version } : {},
    ...(isPush && !isLfs && { guard: guardPackets((ref) => mayChange(context, source.config, ref)) }),
  }
}

const MAX_PENDING_BYTES = 64 * 1024
const UPDATE = /^([0-9a-f]{40,64}) [0-9a-f]{40,64} ([^\0\n]+)(?:\0[^\n]*)?\n?$/
const PACKET_HEADER = /^[0-9a-f]{4}$/
const HELPER_COMMAND =
  /^(|capabilities|list( for-push)?|(option|fetch) .*|stateless-connect git-upload-pack)$/

/**
 * Whether the approved line may change a ref that the remote already has. Another program of the line, such
 * as a test that a hook runs, must not use the push to change other branches.
 */
function mayChange({ confinement, branchesAtStart }: BrokerContext, config: GitConfig, ref: string): boolean {
  const named = confinement.git?.pushes
  if (!named || named === 'any') return named === 'any'
  const shortName = (name: string): string => name.replace(/^refs\/(heads|tags)\//, '')
  const local = [...named, ...branchesAtStart].map(shortName)
  const upstreams = config.get('push.default')?.includes('upstream')
    ? local.flatMap((branch) => config.get(`branch.${branch}.merge`) ?? [])
    : []
  return [...local, ...upstreams.map(shortName)].includes(shortName(ref))
}

const notApproved = (ref: string): RequestDeclined =>
  new RequestDeclined(`The approved line does not push ${ref}. Run git push by itself, and name the branch.`)

/** `inspect` gives the length of the first whole item, 0 while there is none, or `null` once the rest is plain data. */
function guard(inspect: (pending: Buffer) => Promise<number | null> | number | null): InputGuard {
  return async function* (input) {
    let pending: Buffer | null = Buffer.alloc(0)
    for await (const chunk of input) {
      if (pending) pending = Buffer.concat([pending, chunk])
      else yield chunk
      while (pending) {
        const length: number | null = await inspect(pending)
        if (length === 0 && pending.length > MAX_PENDING_BYTES)
          throw new RequestDeclined('Git sent a line that is too long.')
        if (length === 0) break
        yield pending.subarray(0, length ?? pending.length)
        pending = length === null ? null : pending.subarray(length)
      }
    }
  }
}

/** For `git-receive-pack`, whose input opens with a packet for each ref and then an empty packet. */
function guardPackets(isAllowed: (ref: string) => boolean): InputGuard {
  return guard((pending) => {
    const header = pending.toString('latin1', 0, 4)
    if (header === '0000') return null
    const length = PACKET_HEADER.test(header) ? parseInt(header, 16) : 4
    if (pending.length < Math.max(4, length)) return 0
    const packet = pending.toString('utf8', 4, length)
    const [, old = '', ref] = UPDATE.exec(packet) ?? []
    if (ref && /[^0]/.test(old) && !isAllowed(ref)) throw notApproved(ref)
    if (ref || /^shallow [0-9a-f]+\n?$/.test(packet)) return length
    throw new RequestDeclined('A signed push has to run outside the sandbox.')
  })
}

/** For a remote helper, whose input is a command a line. */
function guardHelperCommands(isAllowed: (ref: string) => Promise<boolean>): InputGuard {
  return guard(async (pending) => {
    // Only a fetch goes on in packets. At any other point, the helper ends on a line that starts like this.
    if (PACKET_HEADER.test(pending.toString('latin1', 0, 4))) return null
    const end = pending.indexOf('\n')
    if (end < 0) return 0
    const line = pending.toString('utf8', 0, end)
    const ref = /^push [^:]*:(refs\/[^\s*:]+)$/.exec(line)?.[1]
    if (ref && !(await isAllowed(ref))) throw notApproved(ref)
    if (ref || HELPER_COMMAND.test(line)) return end + 1
    throw new RequestDeclined('That kind of transfer has to run outside the sandbox.')
  })
}
