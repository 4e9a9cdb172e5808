import path from 'node:path'
import { isUnder, resolveAllExisting } from '../../system/fs/probe'
import { allowedLocalPorts, type LaunchRequest, type SandboxedProcess, withProxy } from '../launch'
import { filteringProxy } from '../network/proxy'
import { serve } from '../network/relay'
import type { AccessRule, FileAccess } from '../plan/access-rules'
import { adoptableNames } from '../scratch/machine-tmp'
import { mentionedNames } from '../scratch/tmp-names'
import { SEATBELT } from '../support'

const BASICS = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read user-preference-read pseudo-tty)
(allow process-info* signal mach-priv-task-port (target same-sandbox))
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-get-properties)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow system-socket (socket-domain AF_UNIX))
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (literal "/dev/stdout") (literal "/dev/stderr") (subpath "/dev/fd"))`

/** The keychain, the pasteboard, Launch Services and Apple events are left out on purpose. */
const SERVICES = [
  'com.apple.bsd.dirhelper',
  'com.apple.cfprefsd.agent',
  'com.apple.cfprefsd.daemon',
  'com.apple.FSEvents',
  'com.apple.logd',
  'com.apple.system.logger',
  'com.apple.system.notification_center',
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.opendirectoryd.membership',
  'com.apple.trustd.agent',
]
const NETWORK_SERVICES = [
  'com.apple.dnssd.service',
  'com.apple.networkd',
  'com.apple.SystemConfiguration.configd',
  'com.apple.SystemConfiguration.DNSConfiguration',
]

export interface SeatbeltPlan {
  fileAccess: FileAccess
  /** Not writable although they are missing, which a profile can say and a mount cannot. */
  watched: readonly string[]
  network: 'network' | 'offline' | { ports: readonly number[] }
  /** Sockets, or folders of them, that a command may make and connect to. */
  sockets: readonly string[] | 'all'
}

/** The options for `sandbox-exec`. Paths are parameters, so none can be read as part of the profile. */
export function seatbeltOptions({ fileAccess, watched, network, sockets }: SeatbeltPlan): string[] {
  const paths: string[] = []
  const named = (target: string): string => {
    if (!paths.includes(target)) paths.push(target)
    return `(param "P${paths.indexOf(target)}")`
  }
  const services = network === 'network' ? [...SERVICES, ...NETWORK_SERVICES] : SERVICES

  // A later line overrides an earlier line, and the rules come parents first.
  const profile = [
    BASICS,
    `(allow mach-lookup ${services.map((name) => `(global-name "${name}")`).join(' ')})`,
    ...fileAccess.rules.flatMap((rule) => fileLines(rule, `(subpath ${named(rule.path)})`)),
    // Resolving a path in an exception looks at each hidden folder on the way.
    '(allow file-read-metadata (vnode-type DIRECTORY))',
    ...watched.map((target) => `(deny file-write* (subpath ${named(target)}))`),
    ...[...fileAccess.pinned, ...fileAccess.rules.filter(isWritableFolder).map((rule) => rule.path)].map(
      (folder) => `(deny file-write-unlink (literal ${named(folder)}))`,
    ),
    ...networkLines(network),
    ...(sockets === 'all' ? ['(subpath "/")'] : sockets.map((one) => `(subpath ${named(one)})`)).flatMap(
      (filter) => [
        `(allow network-bind network-inbound (local unix-socket ${filter}))`,
        `(allow network-outbound (remote unix-socket ${filter}))`,
      ],
    ),
  ]
  return ['-p', profile.join('\n'), ...paths.flatMap((target, index) => ['-D', `P${index}=${target}`])]
}

const isWritableFolder = (rule: AccessRule): boolean => rule.access === 'write' && rule.isFolder

function fileLines({ access }: AccessRule, filter: string): string[] {
  if (access === 'write') return [`(allow file-read* file-write* ${filter})`]
  if (access === 'hidden') return [`(deny file-read* file-write* ${filter})`]
  return [`(allow file-read* ${filter})`, `(deny file-write* ${filter})`]
}

function networkLines(network: SeatbeltPlan['network']): string[] {
  if (network === 'offline') return []
  if (network === 'network') {
    return [
      '(allow network-bind network-inbound (local ip "*:*"))',
      '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
    ]
  }
  return [
    '(allow network-bind network-inbound (local ip "localhost:*"))',
    ...network.ports.map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`),
  ]
}

/** Without mounts, the command may write the names in `/tmp` that are new or the session's. */
async function writableInTmp({ scratch, command }: LaunchRequest): Promise<AccessRule[]> {
  const { adopted, machineTmp } = scratch.space
  const names = await adoptableNames(scratch, [...adopted, ...mentionedNames(command)])
  return names.map((name) => ({ path: path.join(machineTmp, name), isFolder: false, access: 'write' }))
}

/** macOS has no network namespaces: the proxy is on loopback, and a server needs no forwarding. */
export async function startInSeatbelt(request: LaunchRequest): Promise<SandboxedProcess> {
  const { launch, plan, confinement } = request
  const proxy = request.gate && { gate: request.gate, environment: request.usersEnvironment }
  const server = proxy && filteringProxy(proxy)
  const closeProxy = server && (await serve(server, { host: '127.0.0.1', port: 0 }))
  const address = server?.address()
  const proxyPort = typeof address === 'object' ? (address?.port ?? 0) : 0
  try {
    const own = plan.workspace.filter((area) => !isUnder([area], launch.environment.HOME ?? '/'))
    const { allowUnixSockets: named, network } = confinement
    const sockets = named === 'all' ? [] : [request.folders.temporary, ...own, ...named, request.socket ?? '']
    const rules = [...(await writableInTmp(request)), ...plan.fileAccess.rules]
    const options = seatbeltOptions({
      fileAccess: { ...plan.fileAccess, rules },
      watched: [...plan.watched, ...plan.reported],
      network:
        typeof network === 'string' ? network : { ports: [proxyPort, ...(await allowedLocalPorts(request))] },
      sockets: named === 'all' ? named : (await resolveAllExisting(sockets)).map((one) => one.path),
    })
    const tree = await request.processes.start({
      file: SEATBELT,
      pipes: launch.pipes,
      args: [...options, launch.file, ...launch.args],
      cwd: launch.cwd,
      environment: withProxy(request, proxyPort),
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
