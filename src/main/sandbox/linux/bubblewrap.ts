import { once } from 'node:events'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { movedInto } from '../../system/fs/paths'
import { isUnder } from '../../system/fs/probe'
import { MARK_VARIABLE } from '../../system/process/process-table'
import type { Launch, ProcessTree } from '../../system/process/process-tree'
import type { Environment } from '../../system/shell/variables'
import { waitFor } from '../../system/waiting'
import type { ProjectCopy } from '../confinement'
import { allowedLocalPorts, type LaunchRequest, type SandboxedProcess, withProxy } from '../launch'
import { parseLocalPorts } from '../network/host-gate'
import { type AccessRule, findAccess, listWritable } from '../plan/access-rules'
import type { SandboxPlan } from '../plan/plan'
import { withoutAbstractSockets } from '../plan/sockets'
import { SLASH_TMP } from '../scratch/scratch-view'
import { prepareSlashTmp, releaseSlashTmp, type SlashTmp } from '../scratch/tmp-mount'
import { ISOLATION } from '../support'
import { listListeners, NetworkNamespace, PROXY_PORT, SOCKETS_INSIDE } from './network-namespace'

/** Bubblewrap takes 9,000 arguments, and each mount makes the next one slower. */
const MAX_MOUNTS = 2000
/** A mount can hang on a dead file server. Past this, the command's own timeout takes over. */
const SET_UP_MS = 5000
const SET_UP_CHANNELS = 3

/**
 * The options for `--args`. The environment travels in them so that it is not in the list of processes,
 * and so that `LD_PRELOAD` and the like act on the command alone and not on bubblewrap.
 */
function bubblewrapOptions(
  { plan, copies, confinement, launch }: LaunchRequest,
  slashTmp: SlashTmp | null,
  environment: Environment,
): Buffer {
  const { fileAccess } = plan
  const { masks } = plan.masked
  const isThere = ({ path: target }: AccessRule): boolean =>
    !slashTmp || !isUnder([SLASH_TMP], target) || isUnder(slashTmp.shown, target)
  const rules = fileAccess.rules.filter((rule) => rule.path !== '/' && isThere(rule))
  if (rules.length + fileAccess.pinned.length > MAX_MOUNTS) {
    throw new Error(`more than ${MAX_MOUNTS} paths need protecting. Ask the user to narrow the path rules`)
  }
  const bindTop = findAccess(fileAccess.rules, '/') === 'write' ? '--bind' : '--ro-bind'
  const options = [
    ISOLATION,
    confinement.network === 'network' ? [] : ['--unshare-net'],
    [bindTop, '/', '/'],
    // A mount point cannot be renamed, even under a later mount. Under the workspace's mount, these mounts
    // do not split the workspace into file systems that files cannot be moved between.
    ...fileAccess.pinned.map((folder) => [bindTop, folder, folder]),
    ['--dev', '/dev', '--proc', '/proc'],
    slashTmp ? ['--bind', slashTmp.folder, SLASH_TMP] : [],
    ...(slashTmp?.shown ?? [])
      .filter((entry) => !rules.some((rule) => rule.path === entry))
      .map((entry) => [slashTmp?.writable.includes(entry) ? '--bind-try' : '--ro-bind-try', entry, entry]),
    ...rules.map((rule) => mount(rule, masks.get(rule.path))),
    ...rules
      .filter((rule) => rule.access === 'hidden' && rule.isFolder && !masks.has(rule.path))
      .map((rule) => closeFolder(rule, rules)),
    ...[...copies].map(([target, copy]) => ['--bind', copy, target]),
    confinement.copy?.mounts ? showInPlace(confinement.copy, plan, launch.cwd) : ['--chdir', launch.cwd],
    ...Object.entries(environment)
      .filter(([name]) => name !== MARK_VARIABLE)
      .map(([name, value]) => ['--setenv', name, value]),
  ].flat()
  // A NUL character would end one option and start another.
  if (options.some((option) => option.includes('\0'))) {
    throw new Error('a variable or a path in the settings holds a NUL character. Ask the user to remove it')
  }
  return Buffer.from(options.map((option) => `${option}\0`).join(''))
}

/** Covers the project with its copy, so that absolute paths in links, scripts and settings lead into the copy. */
function showInPlace({ folder, original, mounts }: ProjectCopy, plan: SandboxPlan, cwd: string): string[] {
  const { rules } = plan.fileAccess
  const move = (target: string): string => movedInto(original, folder, target)
  const shown = [...(mounts ?? [])].filter(([, source]) => findAccess(rules, source) !== 'hidden')
  const covered = [folder, ...shown.map(([target]) => target)]
  const hidden = rules.filter((rule) => rule.access === 'hidden' && isUnder(covered, rule.path))
  return [
    [findAccess(rules, folder) === 'write' ? '--bind' : '--ro-bind', folder, original],
    ...shown.map(([target, source]) => ['--ro-bind', source, target]),
    ...hidden.map((rule) => mount({ ...rule, path: move(rule.path) }, plan.masked.masks.get(rule.path))),
    ['--chdir', move(cwd)],
  ].flat()
}

function mount({ path: target, access, isFolder }: AccessRule, mask: string | undefined): string[] {
  if (mask) return ['--ro-bind', mask, target]
  if (access !== 'hidden') return [access === 'write' ? '--bind' : '--ro-bind', target, target]
  // A device cannot be opened on such a mount, and git refuses it where it would commit an empty file.
  return isFolder ? ['--tmpfs', target] : ['--ro-bind', '/dev/null', target]
}

/** Makes a hidden folder unreadable. With an empty folder, git would take the files for deleted. */
function closeFolder(folder: AccessRule, rules: readonly AccessRule[]): string[] {
  const hasException = rules.some((rule) => rule !== folder && isUnder([folder.path], rule.path))
  return ['--chmod', hasException ? '0111' : '0000', folder.path, '--remount-ro', folder.path]
}

/** The machine's servers that are allowed, or that the line names and that can be asked about. */
async function findMachinePorts(request: LaunchRequest): Promise<number[]> {
  const wanted = [
    ...(await allowedLocalPorts(request)),
    ...(request.gate?.filter.decide ? parseLocalPorts(request.command) : []),
  ]
  const listeners = wanted.length > 0 ? await listListeners(process.pid) : new Map<number, string>()
  return wanted.filter((port) => listeners.has(port))
}

/** Electron leaves Chromium's sockets, shared memory and databases open in every child. No mount hides those. */
function withOwnDescriptors(
  bash: string | null,
  channels: number,
  file: string,
  args: string[],
): Pick<Launch, 'file' | 'args'> {
  if (!bash) return { file, args }
  const closing = `for n in /proc/$$/fd/*; do n=\${n##*/}; ((n < ${3 + channels})) || exec {n}>&-; done; exec "$@"`
  return { file: bash, args: ['--norc', '-c', closing, 'bash', file, ...args] }
}

export async function startInBubblewrap(request: LaunchRequest): Promise<SandboxedProcess> {
  const { scratch, plan, launch, command, confinement } = request
  const { rules } = plan.fileAccess
  if (!scratch.isMounted || findAccess(rules, SLASH_TMP) !== 'read') return startWithSlashTmp(request, null)
  // A program may be installed in the machine's `/tmp`.
  const used = [
    launch.file,
    process.execPath,
    ...launch.args.slice(0, -1),
    launch.cwd,
    confinement.copy?.original ?? '',
    ...(launch.environment.PATH ?? '').split(path.delimiter),
  ]
  const needed = used
    .filter((target) => path.isAbsolute(target))
    .map((target): AccessRule => ({ path: target, isFolder: true, access: 'read' }))
  try {
    const slashTmp = await prepareSlashTmp(scratch, [...rules, ...needed], command, confinement.isSealed)
    const sandboxed = await startWithSlashTmp(request, slashTmp)
    return { ...sandboxed, close: () => sandboxed.close().finally(() => releaseSlashTmp(scratch.space)) }
  } catch (error) {
    await releaseSlashTmp(scratch.space)
    throw error
  }
}

/** `slashTmp` is `null` where the command sees the machine's own `/tmp`. */
async function startWithSlashTmp(
  request: LaunchRequest,
  slashTmp: SlashTmp | null,
): Promise<SandboxedProcess> {
  const { launch, plan, probe, sessionPorts } = request
  const writable = listWritable(plan.fileAccess.rules)
  const proxy = request.gate && { gate: request.gate, environment: request.usersEnvironment }
  const sharesNetwork = request.confinement.network === 'network'
  const [bwrap, bash, socat, perl] = await Promise.all([
    probe.find('bwrap', writable),
    probe.find('bash', writable),
    proxy && probe.find('socat', writable),
    sharesNetwork && request.confinement.allowUnixSockets !== 'all' ? probe.find('perl', writable) : null,
  ])
  if (!bwrap)
    throw new Error(
      'bwrap is not on the search path outside the workspace. Ask the user to install bubblewrap',
    )

  const environment = socat ? withProxy(request, PROXY_PORT) : launch.environment
  const options = bubblewrapOptions(request, slashTmp, environment)
  const socketsFolder = request.folders.sockets
  const machinePorts = socat ? await findMachinePorts(request) : []
  const network =
    proxy && socat
      ? await NetworkNamespace.open({ ...proxy, socat, socketsFolder, sessionPorts, machinePorts })
      : null
  const args = [
    // Descriptors 3, 4 and 5 are for `setUp`.
    ['--args', '3', ...(network ? ['--ro-bind', network.folder, SOCKETS_INSIDE] : [])],
    ['--file', '4', '/dev/.mounted', '--block-fd', '5'],
    network?.arguments ?? [],
    perl ? withoutAbstractSockets(perl) : [],
    [launch.file, ...launch.args],
  ].flat()
  let tree: ProcessTree | undefined
  const close = async (): Promise<void> => {
    await network?.close()
    for (const channel of tree?.channels ?? []) channel.destroy()
  }
  try {
    const channels = SET_UP_CHANNELS + (network ? 2 : 0)
    tree = await request.processes.start({
      ...withOwnDescriptors(bash, channels, bwrap, args),
      cwd: '/',
      environment: {},
      channels,
      pipes: launch.pipes,
    })
    const [info, requests] = tree.channels.slice(SET_UP_CHANNELS)
    if (info && requests) network?.attach(tree, info, requests)
    await setUp(tree, options)
  } catch (error) {
    await close()
    throw error
  }

  const limited = network ? 'filtered' : 'no-socat'
  return {
    tree,
    network: sharesNetwork ? 'shared' : proxy ? limited : 'none',
    takenPorts: network?.takenPorts ?? new Set(),
    forwardedPorts: () => network?.forwardedPorts ?? [],
    endIfIdle: async () => network?.endIfIdle(),
    // Process 1 of the sandbox is the last to go.
    isIdle: async () => network?.isEnding === true || (await tree.list()).length <= 1,
    close,
  }
}

/** Bubblewrap did not get as far as the command, often because a file went away meanwhile. */
export class SandboxSetupError extends Error {}

/** Hands bubblewrap its options, and lets the command start once every mount is made. */
async function setUp(tree: ProcessTree, options: Buffer): Promise<void> {
  const [settings, receipt, release] = tree.channels
  if (!settings || !receipt || !release) throw new Error('bubblewrap was started without its channels')
  let hasFailed = false
  // Reading this channel is bubblewrap's last step. A connection that is closed with unread data ends in an error.
  const read = once(receipt.resume(), 'end').catch(() => (hasFailed = true))
  receipt.end('.')
  settings.end(options)
  await waitFor(read, SET_UP_MS)
  if (!hasFailed) return void release.end('.')

  const words = Promise.all(tree.outputs.map((output) => text(output).catch(() => '')))
  await tree.end()
  throw new SandboxSetupError((await words).join('').trim() || 'bubblewrap ended at once')
}
