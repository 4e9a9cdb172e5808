import type { Launch, ProcessTree } from '../system/process/process-tree'
import type { Processes } from '../system/process/processes'
import type { Environment } from '../system/shell/variables'
import type { Confinement } from './confinement'
import type { BlockContext } from './explain'
import { type HostGate, parseLocalPorts } from './network/host-gate'
import { proxyVariables } from './network/proxy'
import type { SandboxPlan } from './plan/plan'
import type { Scratch } from './scratch/scratch-view'
import type { SessionFolders } from './scratch/temporary-folders'
import type { SupportProbe } from './support'

export interface LaunchRequest {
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

export interface SandboxedProcess {
  tree: ProcessTree
  network: BlockContext['network']
  takenPorts: Set<number>
  forwardedPorts(): number[]
  /** Once the shell has exited: ends the sandbox's own processes, if no others are left. */
  endIfIdle(): Promise<void>
  /** Whether no processes are left but the sandbox's own. */
  isIdle(): Promise<boolean>
  close(): Promise<void>
}

export function withProxy({ launch, gate }: LaunchRequest, port: number): Environment {
  return { ...launch.environment, ...(gate && proxyVariables(port, (host) => gate.filter.allows(host))) }
}

export async function allowedLocalPorts({ gate, command }: LaunchRequest): Promise<number[]> {
  return parseLocalPorts((await gate?.filter.localHosts?.(command))?.join(' ') ?? '')
}
