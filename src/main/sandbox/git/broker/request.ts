import path from 'node:path'
import type { Launch } from '../../../system/process/process-tree'
import type { Environment } from '../../../system/shell/variables'
import { runGit } from '../../../git/run'
import type { Confinement } from '../../confinement'
import type { Repository } from '../access'
import type { HostGate } from '../../network/host-gate'
import { bytesAt, isUnder } from '../../../system/fs/probe'
import type { SandboxPlan } from '../../plan/plan'
import {
  type Address,
  parseAddress,
  REMOTE_KEY,
  resolveSubmodule,
  valuesMatching,
  withRewrites,
} from '../addresses'
import { parseConfigList } from '../protocol'

export type Config = ReadonlyMap<string, string[]>

/** What the broker knows of one command. */
export interface Brokered {
  plan: SandboxPlan
  confinement: Confinement
  /** The user's own. Nothing that the command has set reaches a program outside. */
  environment: Environment
  git: string
  /** Absent where the command has the whole network. */
  gate: HostGate | undefined
  /** A folder that commands cannot reach. */
  privateFolder: string
  /** The branches that were checked out when the command began. */
  branchesAtStart: readonly string[]
}

/** A program to run outside the sandbox for one request. It starts in a folder that commands cannot write. */
export interface Program extends Pick<Launch, 'file' | 'args'> {
  variables?: Environment
  guard?: (input: AsyncIterable<Buffer>) => AsyncIterable<Buffer>
}

/** The settings that hold in a folder, or else those in the given text alone. */
export async function listConfig(environment: Environment, folder: string, input?: Buffer): Promise<Config> {
  const args = ['config', ...(input ? ['--file', '-'] : []), '--list', '-z']
  return parseConfigList((await runGit(folder, async () => environment, args, { input })).output.toString())
}

/** The repository that a request comes from, with its settings as the user's own git sees them. */
export class RequestSource {
  private constructor(
    private readonly brokered: Brokered,
    private readonly cwd: string,
    private readonly repository: Repository | undefined,
    readonly config: Config,
    /** For settings that name programs. An untrusted repository's own do not count. */
    readonly trustedConfig: Config,
  ) {}

  static async at(brokered: Brokered, cwd: string): Promise<RequestSource> {
    const { plan, confinement, environment, privateFolder } = brokered
    const outerFirst = plan.git.repositories.toSorted((one, other) => one.top.length - other.top.length)
    const repository = outerFirst.findLast(({ top }) => isUnder([top], cwd)) ?? outerFirst[0]
    const config = await listConfig(environment, repository?.top ?? privateFolder)
    const trusted = confinement.isTrusted ? config : await listConfig(environment, privateFolder)
    return new RequestSource(brokered, cwd, repository, config, trusted)
  }

  /** The place that an address names, if it is one of the repository's remotes or the approved line spells it. */
  async knownAddress(text: string): Promise<Address | undefined> {
    const top = this.repository?.top ?? this.cwd
    const words = this.brokered.confinement.git?.words ?? []
    const submodules = words.some((word) => word.includes('submodule'))
      ? valuesMatching(
          await listConfig(
            this.brokered.environment,
            top,
            (await bytesAt(path.join(top, '.gitmodules'))) ?? Buffer.alloc(0),
          ),
          REMOTE_KEY,
        )
      : []
    const origin = this.config.get('remote.origin.url')?.[0] ?? top
    const known = [
      ...valuesMatching(this.config, REMOTE_KEY),
      ...submodules.map((one) => resolveSubmodule(one, origin)),
      ...words,
    ]
    const key = parseAddress(text, this.isInRepository ? top : this.cwd)?.key
    return known
      .flatMap((one) => withRewrites(one, this.config))
      .flatMap((one) => parseAddress(one, this.isInRepository ? top : this.cwd) ?? [])
      .find((address) => address.key === key)
  }

  private get isInRepository(): boolean {
    return this.repository !== undefined && isUnder([this.repository.top], this.cwd)
  }
}
