import { mkdir, mkdtemp, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { runGit } from '../../../git/run'
import type { Environment } from '../../../system/shell/variables'
import { realPath } from '../../../system/fs/real-path'
import { placeAt, placesAt } from '../../../system/fs/probe'
import { accessAt } from '../../plan/access-rules'
import type { Address } from '../addresses'
import type { Brokered, Program, RequestSource } from './request'
import { guardHelperCommands, guardPackets, mayChange } from '../push-guard'
import { Declined, type RequestOf } from '../requests'

type TransportRequest = RequestOf<'local' | 'ssh' | 'http'>

const NOT_KNOWN =
  "Git gets the user's credentials only for the repository's remotes, and for an address that the approved line spells out."
const NO_PUSH = 'Only a line that shows git push can push. Run git push by itself.'

/**
 * The user's credential helpers are asked, and never told to store or erase. The `store` helper would replace
 * its file, and that lifts the mount which hides the file from every running command.
 */
const ONLY_READ_CREDENTIALS = [
  '',
  '!f() { test "$1" != get || GIT_CONFIG_PARAMETERS= git credential fill; }; f',
].flatMap((helper) => ['-c', `credential.helper=${helper}`])

/** Where git looks for the repository that a path names. */
const localCandidates = (folder: string): string[] =>
  [folder, `${folder}.git`].flatMap((one) => [path.join(one, '.git'), one])

/** The hooks of a repository that the command can write must not run outside, and a hidden one stays hidden. */
async function isOnlyReadable({ plan }: Brokered, folder: string): Promise<boolean> {
  const candidates = localCandidates(folder)
  const paths = [
    ...candidates,
    ...(await Promise.all(candidates.map((one) => realPath(one).catch(() => one)))),
  ]
  return (
    (await placesAt(candidates)).length > 0 &&
    paths.every((one) => accessAt(plan.reach.rules, one) === 'read')
  )
}

function sshProgram(
  { environment }: Brokered,
  { trustedConfig }: RequestSource,
  address: Extract<Address, { kind: 'ssh' }>,
  { service, isPush }: RequestOf<'ssh'>,
): Program {
  const isLfs = /^lfs-(authenticate|transfer)$/.test(service)
  const quoted = `'${address.path.replaceAll("'", "'\\''")}'`
  const remoteCommand = isLfs
    ? `git-${service} ${quoted} ${isPush ? 'upload' : 'download'}`
    : `git-${isPush ? 'receive' : 'upload'}-pack ${quoted}`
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
  { plan, confinement, privateFolder }: Brokered,
  directory: string,
): Promise<Environment> {
  const real = (await placeAt(directory))?.path
  const known = plan.git.repositories.find(({ own }) => own === real)
  if (known?.own && confinement.isTrusted) return { GIT_DIR: known.own, GIT_COMMON_DIR: known.common }

  const empty = await mkdtemp(path.join(privateFolder, 'repository-'))
  await writeFile(path.join(empty, 'HEAD'), 'ref: refs/heads/main\n')
  await Promise.all(['refs', 'objects'].map((name) => mkdir(path.join(empty, name))))
  const objects = real && (await placeAt(path.join(known?.common ?? real, 'objects')))?.path
  const isWritable = objects && accessAt(plan.reach.rules, objects) === 'write'
  return { GIT_DIR: empty, ...(isWritable && { GIT_OBJECT_DIRECTORY: objects }) }
}

async function httpProgram(
  brokered: Brokered,
  source: RequestSource,
  request: RequestOf<'http'>,
): Promise<Program> {
  const { address, remote } = request
  const variables = await repositoryVariables(brokered, request.directory)
  const isNew = async (ref: string): Promise<boolean> => {
    const options = { variables, expected: [2], timeLimitMs: 60_000 }
    const args = [...ONLY_READ_CREDENTIALS, 'ls-remote', '--exit-code', address, ref]
    return (
      (await runGit(brokered.privateFolder, async () => brokered.environment, args, options)).exitCode === 2
    )
  }
  const name = source.config.has(`remote.${remote}.url`) ? remote : address
  return {
    file: brokered.git,
    args: [...ONLY_READ_CREDENTIALS, `remote-${new URL(address).protocol.slice(0, -1)}`, name, address],
    variables,
    guard: guardHelperCommands(async (ref) => {
      if (!brokered.confinement.git?.pushes) throw new Declined(NO_PUSH)
      return mayChange(brokered, source.config, ref) || isNew(ref)
    }),
  }
}

/**
 * Git and its hooks stay in the sandbox. Only the program that carries the data to a remote runs outside,
 * so the command can fetch and push but never holds a key or a token.
 */
export async function transportProgram(
  brokered: Brokered,
  source: RequestSource,
  request: TransportRequest,
): Promise<Program> {
  const { gate } = brokered
  const { git } = brokered.confinement
  if (request.kind === 'local' && !(await isOnlyReadable(brokered, request.address))) throw new Declined('')
  const address = await source.knownAddress(request.address)
  if (!address || address.kind !== request.kind) throw new Declined(NOT_KNOWN)
  if (address.kind !== 'local' && gate && !(await gate.permits(address.host, address.port ?? 22))) {
    throw new Declined('')
  }
  if (request.kind === 'http') return httpProgram(brokered, source, request)

  const { isPush, version } = request
  const program =
    request.kind === 'ssh' && address.kind === 'ssh'
      ? sshProgram(brokered, source, address, request)
      : { file: brokered.git, args: [isPush ? 'receive-pack' : 'upload-pack', address.key] }
  if (isPush && !git?.pushes) throw new Declined(NO_PUSH)
  const isLfs = request.kind === 'ssh' && /^lfs-(authenticate|transfer)$/.test(request.service)
  return {
    ...program,
    variables: version ? { GIT_PROTOCOL: version } : {},
    ...(isPush && !isLfs && { guard: guardPackets((ref) => mayChange(brokered, source.config, ref)) }),
  }
}
