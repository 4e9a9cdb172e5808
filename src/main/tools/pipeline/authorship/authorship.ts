import type { FileChange } from '#contract/journal'
import type { StagedChange } from '#contract/staging'
import type { Effect } from '../../../permissions/effects'
import type { BlobStore } from '../../../system/storage/blobs'
import type { Staging } from '../../../undo/staging'
import type { Findings } from '../../../journal/protocol'
import { type CommandRun, markUnaccounted } from './accounting'
import { claimStaged } from './staging-claims'

const SAMPLE_MS = 1000

export interface AuthorshipOptions {
  root: string
  home: string
  blobs: BlobStore
  staging: Staging
  /** Whether the user has just been typing or clicking in another program. Absent without a window. */
  isUserActive?: () => boolean
  /** When the session's newest shell was started. */
  latestStart(): number
  /** The arguments of a call, as text. */
  findInput(callId: string): string
}

export interface OwnFindings extends Findings {
  staged?: StagedChange[]
}

/** One call, from just before it runs. */
export interface Observation {
  /** To be called as soon as the call has ended. */
  end(): void
  /** Marks what may be the user's among the changes, and adds what the call has staged. */
  attribute(findings: Findings): Promise<OwnFindings>
}

/** Tells what a command did from what the user did while it ran. */
export class Authorship {
  readonly #options: AuthorshipOptions

  constructor(options: AuthorshipOptions) {
    this.#options = options
  }

  /** Marks what may be the user's among all that has changed since a call began and Coppice was killed. */
  attributeKilled(
    files: readonly FileChange[],
    { line, startedAt }: { line?: { command: string; cwd: string }; startedAt: number },
  ): Promise<FileChange[]> {
    return markUnaccounted(files, { command: '', ...line, ...this.#describeRun(startedAt) })
  }

  #describeRun(startedAt: number): Omit<CommandRun, 'command'> {
    const { root, home, blobs, staging } = this.#options
    return { root, home, blobs, startedAt, listStashed: (name) => staging.listStashed(startedAt, name) }
  }

  async observe(callId: string, effects: readonly Effect[]): Promise<Observation> {
    const { home, staging, isUserActive } = this.#options
    const line = effects.find((effect) => effect.kind === 'command')
    const isStagedByLine = line && (await claimStaged(line.command, line.cwd, home))
    const findStaged = isStagedByLine && (await staging.follow(isStagedByLine))

    let wasUserActive = isUserActive?.()
    const sample = (): void => void (wasUserActive ||= isUserActive?.())
    const timer = isUserActive && setInterval(sample, SAMPLE_MS)
    const askedAt = Date.now()
    let endedAt = askedAt
    return {
      end() {
        clearInterval(timer)
        sample()
        endedAt = Date.now()
      },
      attribute: async (findings) => {
        const command = line?.command ?? this.#options.findInput(callId)
        const startedAt = Math.max(askedAt, this.#options.latestStart())
        const run = { command, cwd: line?.cwd, ...this.#describeRun(startedAt), endedAt, wasUserActive }
        const staged = findStaged ? await findStaged() : []
        const files = await markUnaccounted(findings.files, run)
        return { ...findings, files, ...(staged.length > 0 && { staged }) }
      },
    }
  }
}
