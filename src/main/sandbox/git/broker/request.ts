import path from 'node:path'
import { z } from 'zod'
import { listConfig, parseConfig } from '../../../git/config-command'
import type { GitConfig } from '../../../git/config-file'
import { isUnder, tryReadBytes } from '../../../system/fs/probe'
import type { Launch } from '../../../system/process/process-tree'
import type { Environment } from '../../../system/shell/variables'
import type { LaunchRequest } from '../../launch'
import type { Repository } from '../access'
import {
  type Address,
  parseAddress,
  REMOTE_KEY,
  resolveSubmodule,
  valuesMatching,
  withRewrites,
} from '../addresses'

const version = z
  .string()
  .regex(/^version=\d$/)
  .optional()
const absolutePath = z
  .string()
  .startsWith('/')
  .transform((one) => path.resolve(one))

const requestSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('local'), address: absolutePath, isPush: z.boolean(), version }),
  z.object({
    kind: z.literal('ssh'),
    address: z.string(),
    service: z.string(),
    isPush: z.boolean(),
    version,
  }),
  /** `directory` is the git directory, or empty outside a repository. */
  z.object({ kind: z.literal('http'), address: z.string(), remote: z.string(), directory: z.string() }),
  z.object({ kind: z.literal('sign'), format: z.enum(['openpgp', 'x509', 'ssh']), key: z.string() }),
  z.object({
    kind: z.literal('config'),
    directory: z.string(),
    changes: z.array(z.tuple([z.string(), z.array(z.string())])).max(500),
  }),
])
export type BrokerRequest = z.infer<typeof requestSchema>
export type RequestByKind<Kind extends BrokerRequest['kind']> = Extract<BrokerRequest, { kind: Kind }>

/** Any program of the command can send this, so nothing in it is taken on trust. */
export const messageSchema = z.object({ token: z.string(), cwd: z.string(), request: requestSchema })

/** The broker will not do this outside the sandbox. The message is for the model, and may be empty. */
export class RequestDeclined extends Error {}

/** The facts about one command that the broker decides by. */
export interface BrokerContext extends Pick<LaunchRequest, 'plan' | 'confinement' | 'gate'> {
  /** The user's own. Nothing that the command has set reaches a program outside. */
  environment: Environment
  git: string
  /** A folder that commands cannot reach. */
  privateFolder: string
  /** The branches that were checked out when the command began. */
  branchesAtStart: readonly string[]
}

/** Takes a program's input, and passes on the allowed part. Throws at the first item that is not allowed. */
export type InputGuard = (input: AsyncIterable<Buffer>) => AsyncIterable<Buffer>

/** A program to run outside the sandbox for one request. The program starts in a folder that commands cannot write. */
export interface Program extends Pick<Launch, 'file' | 'args'> {
  variables?: Environment
  guard?: InputGuard
}

/** The repository that a request comes from, with its settings as the user's own git sees them. */
export class RequestSource {
  private constructor(
    private readonly context: BrokerContext,
    private readonly cwd: string,
    private readonly repository: Repository | undefined,
    readonly config: GitConfig,
    /** For settings that name programs. An untrusted repository's own do not count. */
    readonly trustedConfig: GitConfig,
  ) {}

  static async at(context: BrokerContext, cwd: string): Promise<RequestSource> {
    const { plan, confinement, environment, privateFolder } = context
    const outerFirst = plan.git.repositories.toSorted((one, other) => one.top.length - other.top.length)
    const repository = outerFirst.findLast(({ top }) => isUnder([top], cwd)) ?? outerFirst[0]
    const listIn = (folder: string): Promise<GitConfig> =>
      listConfig({ folder, environment: async () => environment })
    const config = await listIn(repository?.top ?? privateFolder)
    const trusted = confinement.isTrusted ? config : await listIn(privateFolder)
    return new RequestSource(context, cwd, repository, config, trusted)
  }

  /** The place that an address names, if it is one of the repository's remotes or the approved line spells it. */
  async knownAddress(text: string): Promise<Address | undefined> {
    const top = this.repository?.top ?? this.cwd
    const words = this.context.confinement.git?.words ?? []
    const modules =
      words.some((word) => word.includes('submodule')) && (await tryReadBytes(path.join(top, '.gitmodules')))
    const git = { folder: top, environment: async () => this.context.environment }
    const submodules = modules ? valuesMatching(await parseConfig(git, modules), REMOTE_KEY) : []
    const origin = this.config.get('remote.origin.url')?.[0] ?? top
    const known = [
      ...valuesMatching(this.config, REMOTE_KEY),
      ...submodules.map((one) => resolveSubmodule(one, origin)),
      ...words,
    ]
    const base = isUnder([top], this.cwd) ? top : this.cwd
    const key = parseAddress(text, base)?.key
    return known
      .flatMap((one) => withRewrites(one, this.config))
      .flatMap((one) => parseAddress(one, base) ?? [])
      .find((address) => address.key === key)
  }
}
