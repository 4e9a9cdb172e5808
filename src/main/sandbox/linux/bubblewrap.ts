import { once } from 'node:events'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { isUnder } from '../../system/fs/probe'
import { MARK_VARIABLE } from '../../system/process/process-table'
import type { Launch, ProcessTree } from '../../system/process/process-tree'
import type { Environment } from '../../system/shell/variables'
import { waitFor } from '../../system/waiting'
import { allowedLocalPorts, type Confined, type Order, withProxy } from '../launch'
import { localPortsIn } from '../network/host-gate'
import { accessAt, listWritable, type Rule } from '../plan/access-rules'
import { withoutAbstractSockets } from '../plan/sockets'
import { SLASH_TMP } from '../scratch/scratch-space'
import { prepareSlashTmp, releaseSlashTmp, type SlashTmp } from '../scratch/tmp-mount'
import { ISOLATION } from '../support'
import { listenersOf, OwnNetwork, PROXY_PORT, SOCKETS_INSIDE } from './network-namespace'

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
  { plan, copies, confinement, launch }: Order,
  slashTmp: SlashTmp | null,
  environment: Environment,
): Buffer {
  const { reach } = plan
  const { standIns } = plan.view
  const isThere = ({ path: target }: Rule): boolean =>
    !slashTmp || !isUnder([SLASH_TMP], target) || isUnder(slashTmp.shown, target)
  const rules = reach.rules.filter((rule) => rule.path !== '/' && isThere(rule))
  if (rules.length + reach.pinned.length > MAX_MOUNTS) {
    throw new Error(`more than ${MAX_MOUNTS} paths need protecting. Ask the user to narrow the path rules`)
  }
  const top = [accessAt(reach.rules, '/') === 'write' ? '--bind' : '--ro-bind', '/', '/']
  const options = [
    ISOLATION,
    confinement.network === 'network' ? [] : ['--unshare-net'],
    top,
    // A mount point cannot be renamed even once it is covered, and covered it does not split the workspace
    // into file systems that files cannot be moved between.
    ...reach.pinned.map((folder) => [top[0] === '--bind' ? '--bind' : '--ro-bind', folder, folder]),
    ['--dev', '/dev', '--proc', '/proc'],
    slashTmp ? ['--bind', slashTmp.folder, SLASH_TMP] : [],
    ...(slashTmp?.shown ?? [])
      .filter((entry) => !rules.some((rule) => rule.path === entry))
      .map((entry) => [slashTmp?.writable.includes(entry) ? '--bind-try' : '--ro-bind-try', entry, entry]),
    ...rules.map((rule) => mount(rule, standIns.get(rule.path))),
    ...rules
      .filter((rule) => rule.access === 'hidden' && rule.isFolder && !standIns.has(rule.path))
      .map((rule) => seal(rule, rules)),
    ...[...copies].map(([target, copy]) => ['--bind', copy, target]),
    ['--chdir', launch.cwd],
    ...Object.entries(environment)
      .filter(([name]) => name !== MARK_VARIABLE)
      .map(([name, value]) => ['--setenv', name, value]),
  ].flat()
  // It would end one option and start another.
  if (options.some((option) => option.includes('\0'))) {
    throw new Error('a variable or a path in the settings holds a NUL character. Ask the user to remove it')
  }
  return Buffer.from(options.map((option) => `${option}\0`).join(''))
}

function mount({ path: target, access, isFolder }: Rule, standIn: string | undefined): string[] {
  if (standIn) return ['--ro-bind', standIn, target]
  if (access !== 'hidden') return [access === 'write' ? '--bind' : '--ro-bind', target, target]
  // A device cannot be opened on such a mount, and git refuses it where it would commit an empty file.
  return isFolder ? ['--tmpfs', target] : ['--ro-bind', '/dev/null', target]
}

/** Closed rather than empty, so that git does not take the files in it for deleted. */
function seal(folder: Rule, rules: readonly Rule[]): string[] {
  const hasException = rules.some((rule) => rule !== folder && isUnder([folder.path], rule.path))
  return ['--chmod', hasException ? '0111' : '0000', folder.path, '--remount-ro', folder.path]
}

/** The machine's servers that are allowed, or that the line names and that can be asked about. */
async function machinePortsFor(order: Order): Promise<number[]> {
  const wanted = [
    ...(await allowedLocalPorts(order)),
    ...(order.gate?.filter.decide ? localPortsIn(order.command) : []),
  ]
  const listeners = wanted.length > 0 ? await listenersOf(process.pid) : new Map<number, string>()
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

export async function startInBubblewrap(order: Order): Promise<Confined> {
  const { scratch, plan, launch, command } = order
  const { rules } = plan.reach
  if (!scratch.isMounted || accessAt(rules, SLASH_TMP) !== 'read') return startWithSlashTmp(order, null)
  // A program may be installed in the machine's `/tmp`.
  const used = [
    launch.file,
    process.execPath,
    ...launch.args.slice(0, -1),
    launch.cwd,
    ...(launch.environment.PATH ?? '').split(path.delimiter),
  ]
  const needed = used
    .filter((target) => path.isAbsolute(target))
    .map((target): Rule => ({ path: target, isFolder: true, access: 'read' }))
  try {
    const slashTmp = await prepareSlashTmp(
      scratch,
      [...rules, ...needed],
      command,
      order.confinement.isSealed,
    )
    const confined = await startWithSlashTmp(order, slashTmp)
    return { ...confined, close: () => confined.close().finally(() => releaseSlashTmp(scratch.space)) }
  } catch (error) {
    await releaseSlashTmp(scratch.space)
    throw error
  }
}

/** `slashTmp` is `null` where the command sees the machine's own `/tmp`. */
async function startWithSlashTmp(order: Order, slashTmp: SlashTmp | null): Promise<Confined> {
  const { launch, plan, probe, sessionPorts } = order
  const writable = listWritable(plan.reach.rules)
  const proxy = order.gate && { gate: order.gate, environment: order.usersEnvironment }
  const sharesNetwork = order.confinement.network === 'network'
  const [bwrap, bash, socat, perl] = await Promise.all([
    probe.find('bwrap', writable),
    probe.find('bash', writable),
    proxy && probe.find('socat', writable),
    sharesNetwork && order.confinement.allowUnixSockets !== 'all' ? probe.find('perl', writable) : null,
  ])
  if (!bwrap)
    throw new Error(
      'bwrap is not on the search path outside the workspace. Ask the user to install bubblewrap',
    )

  const options = bubblewrapOptions(
    order,
    slashTmp,
    socat ? withProxy(order, PROXY_PORT) : launch.environment,
  )
  const socketsFolder = order.folders.sockets
  const own =
    proxy && socat
      ? await OwnNetwork.open({
          ...proxy,
          socat,
          socketsFolder,
          sessionPorts,
          machinePorts: await machinePortsFor(order),
        })
      : null
  const args = [
    ...setUpArguments(own ? ['--ro-bind', own.folder, SOCKETS_INSIDE] : []),
    ...(own?.arguments ?? []),
    ...(perl ? withoutAbstractSockets(perl) : []),
    launch.file,
    ...launch.args,
  ]
  let tree: ProcessTree | undefined
  const close = async (): Promise<void> => {
    await own?.close()
    for (const channel of tree?.channels ?? []) channel.destroy()
  }
  try {
    const channels = SET_UP_CHANNELS + (own ? 2 : 0)
    tree = await order.processes.start({
      ...withOwnDescriptors(bash, channels, bwrap, args),
      cwd: '/',
      environment: {},
      channels,
      talks: launch.talks,
    })
    const [info, requests] = tree.channels.slice(SET_UP_CHANNELS)
    if (info && requests) own?.attach(tree, info, requests)
    await setUp(tree, options)
  } catch (error) {
    await close()
    throw error
  }

  const limited = own ? 'filtered' : 'no-socat'
  return {
    tree,
    network: sharesNetwork ? 'shared' : proxy ? limited : 'none',
    takenPorts: own?.takenPorts ?? new Set(),
    forwardedPorts: () => own?.forwardedPorts ?? [],
    endIfIdle: async () => own?.endIfIdle(),
    // Process 1 of the sandbox is the last to go.
    isIdle: async () => own?.isEnding === true || (await tree.list()).length <= 1,
    close,
  }
}

/** Bubblewrap did not get as far as the command, often because a file went away meanwhile. */
export class SandboxSetupError extends Error {}

/** `mounts` follow those in the options. The descriptors are for `setUp`. */
function setUpArguments(mounts: readonly string[]): string[] {
  return ['--args', '3', ...mounts, '--file', '4', '/dev/.mounted', '--block-fd', '5']
}

/** Hands bubblewrap its options, and lets the command start once every mount is made. */
async function setUp(tree: ProcessTree, options: Buffer): Promise<void> {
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
