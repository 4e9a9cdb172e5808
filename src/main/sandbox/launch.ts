import path from 'node:path'
import type { Launch, ProcessTree } from '../system/process/process-tree'
import type { Processes } from '../system/process/processes'
import type { Environment } from '../system/shell/variables'
import { adoptableNames } from './scratch/machine-tmp'
import { SLASH_TMP } from './scratch/scratch-space'
import type { Scratch } from './scratch/scratch-view'
import { mentionedNames } from './scratch/tmp-names'
import { bubblewrapOptions } from './linux/bubblewrap'
import type { Confinement } from './confinement'
import type { Circumstances } from './explain'
import { type HostGate, localPortsIn } from './network/host-gate'
import { OwnNetwork, PROXY_PORT, SOCKETS_INSIDE } from './linux/network-namespace'
import { isUnder, placesAt } from '../system/fs/probe'
import type { SandboxPlan } from './plan/plan'
import { listenersOf } from './ports'
import { filteringProxy, proxyVariables, type ProxyOptions } from './network/proxy'
import { accessAt, type Rule } from './plan/access-rules'
import { serve } from './network/relay'
import { seatbeltOptions } from './macos/seatbelt'
import { SET_UP_CHANNELS, setUp, setUpArguments } from './set-up'
import { prepareSlashTmp, releaseSlashTmp, type SlashTmp } from './scratch/tmp-mount'
import { withoutAbstractSockets } from './plan/sockets'
import { SEATBELT, type SupportProbe } from './support'
import type { SessionFolders } from './scratch/temporary-folders'

export interface Order {
  launch: Launch
  plan: SandboxPlan
  confinement: Confinement
  folders: SessionFolders
  scratch: Scratch
  /** The line as the model wrote it. */
  command: string
  probe: SupportProbe
  processes: Processes
  sessionPorts: Set<number>
  /** Names the user's own proxy. */
  usersEnvironment: Environment
  /** Absent where the command has the whole network, or none. */
  gate: HostGate | undefined
  /** Writable folders to mount over all else, by where they go. */
  copies: ReadonlyMap<string, string>
  /** A socket of Coppice's own that the command may connect to. */
  socket: string | undefined
}

export interface Confined {
  tree: ProcessTree
  network: Circumstances['network']
  takenPorts: Set<number>
  forwardedPorts(): number[]
  endIfIdle(): Promise<void>
  isIdle(): Promise<boolean>
  close(): Promise<void>
}

function proxyOptionsOf({ gate, usersEnvironment }: Order): ProxyOptions | null {
  return gate ? { gate, environment: usersEnvironment } : null
}

function withProxy({ launch, gate }: Order, port: number): Environment {
  return { ...launch.environment, ...(gate && proxyVariables(port, (host) => gate.filter.allows(host))) }
}

async function allowedLocalPorts({ gate, command }: Order): Promise<number[]> {
  return localPortsIn((await gate?.filter.localHosts?.(command))?.join(' ') ?? '')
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

async function startWithSlashTmp(order: Order, slashTmp: SlashTmp | null): Promise<Confined> {
  const { launch, plan, probe, sessionPorts } = order
  const { reach } = plan
  const writable = reach.rules.filter(({ access }) => access === 'write').map((rule) => rule.path)
  const proxy = proxyOptionsOf(order)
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

  const options = bubblewrapOptions({
    reach,
    standIns: plan.view.standIns,
    copies: order.copies,
    slashTmp,
    sharesNetwork,
    cwd: launch.cwd,
    environment: socat ? withProxy(order, PROXY_PORT) : launch.environment,
  })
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

/** Without mounts, the command may write the names in `/tmp` that are new or the session's. */
async function writableInTmp({ scratch, command }: Order): Promise<Rule[]> {
  const { adopted, machineTmp } = scratch.space
  const names = await adoptableNames(scratch, [...adopted, ...mentionedNames(command)])
  return names.map((name) => ({ path: path.join(machineTmp, name), isFolder: false, access: 'write' }))
}

/** macOS has no network namespaces: the proxy is on loopback, and a server needs no forwarding. */
export async function startInSeatbelt(order: Order): Promise<Confined> {
  const { launch, plan, confinement } = order
  const proxy = proxyOptionsOf(order)
  const server = proxy && filteringProxy(proxy)
  const closeProxy = server && (await serve(server, { host: '127.0.0.1', port: 0 }))
  const address = server?.address()
  const proxyPort = typeof address === 'object' ? (address?.port ?? 0) : 0
  try {
    const own = plan.workspace.filter((area) => !isUnder([area], launch.environment.HOME ?? '/'))
    const { allowUnixSockets: named, network } = confinement
    const options = seatbeltOptions({
      reach: { ...plan.reach, rules: [...(await writableInTmp(order)), ...plan.reach.rules] },
      watched: [...plan.watched, ...plan.reported],
      network:
        typeof network === 'string' ? network : { ports: [proxyPort, ...(await allowedLocalPorts(order))] },
      sockets:
        named === 'all'
          ? named
          : (await placesAt([order.folders.temporary, ...own, ...named, order.socket ?? ''])).map(
              (one) => one.path,
            ),
    })
    const tree = await order.processes.start({
      file: SEATBELT,
      talks: launch.talks,
      args: [...options, launch.file, ...launch.args],
      cwd: launch.cwd,
      environment: withProxy(order, proxyPort),
    })
    return {
      tree,
      network: proxy ? 'filtered' : network === 'network' ? 'shared' : 'none',
      takenPorts: new Set(),
      forwardedPorts: () => [],
      endIfIdle: () => Promise.resolve(),
      isIdle: () => Promise.resolve(false),
      close: async () => closeProxy?.(),
    }
  } catch (error) {
    closeProxy?.()
    throw error
  }
}
