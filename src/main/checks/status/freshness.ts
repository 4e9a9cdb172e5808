// Which files a check ran on, where its own line or somebody else may have changed them meanwhile.
import path from 'node:path'
import type { CheckRun } from '#contract/verdict'
import type { Listing } from '../fingerprint'
import type { FoundCheck } from './find'

const MAX_OUTPUTS = 20
const REPORT =
  /\.log$|(^|\/)(coverage|htmlcov|test-results|playwright-report|\.nyc_output)\/|(^|\/)(junit|coverage)[^/]*\.(xml|out|json)$/

export interface LineFiles {
  root: string
  before: Listing | undefined
  after: Listing | undefined
  /** The files that the line sends output to, as typed. */
  logs: readonly string[]
  /** A job or the agent may have been at work, so a new file need not be the check's own. */
  isShared: boolean
}

type Freshness = Pick<CheckRun, 'stale' | 'files' | 'filesBefore' | 'outputs'>

/** `startedAt` is by the file system's clock. */
export function judgeFreshness(
  {
    kind,
    isFixing,
    isPreceded,
    isFollowed,
  }: Pick<FoundCheck, 'kind' | 'isFixing' | 'isPreceded' | 'isFollowed'>,
  startedAt: number | undefined,
  { root, before, after, logs, isShared }: LineFiles,
): Freshness {
  if (!before || !after || (isPreceded && startedAt === undefined))
    return isFollowed || isShared ? { stale: true } : { stale: false, files: after?.fingerprint }

  // `git stash; npm test; git stash pop` leaves the same content, so after an earlier change only times can tell.
  const hasChanged = (file: string): boolean => {
    const now = after.files.get(file)
    if (!isPreceded || startedAt === undefined) return now?.content !== before.files.get(file)?.content
    return now ? now.changedAt > startedAt || (isFollowed && now.changedAt === startedAt) : isFollowed
  }
  const changed = [...new Set([...before.files.keys(), ...after.files.keys()])].filter(hasChanged)
  const logNames = logs.map((log) => path.posix.basename(log))
  const isAlone = !isFollowed && !isShared
  const isOutput = (file: string): boolean =>
    REPORT.test(file) || logNames.includes(path.posix.basename(file)) || (isAlone && !before.files.has(file))

  const outputs = changed.filter(isOutput)
  if (outputs.length < changed.length) {
    const rewritesFiles = isAlone && (isFixing || kind === 'build')
    return rewritesFiles ? { stale: false, files: after.fingerprint } : { stale: true }
  }
  if (outputs.length === 0) return { stale: false, files: after.fingerprint }
  return {
    stale: false,
    files: after.fingerprint,
    ...(!isPreceded && { filesBefore: before.fingerprint }),
    outputs: outputs.slice(0, MAX_OUTPUTS).map((file) => path.join(root, file)),
  }
}
