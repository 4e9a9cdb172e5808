import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { type FileChange, hashIn, isFolderOnly } from '#contract/journal'
import type { StagedChange } from '#contract/staging'
import type { Effect } from '../../../permissions/effects'
import type { BlobStore } from '../../../system/storage/blobs'
import type { Staging } from '../../../undo/staging'
import type { Findings } from '../../../journal/protocol'
import { mapConcurrently } from '../../../system/concurrency'
import { foldersAbove } from '../../../journal/attribution'
import { loggedUnlessMissing } from '../../../system/log'
import { matchStagedFiles } from './file-commands'
import { isTool, type LineContext, type LinePart, readLine, readUnknown } from './line-parts'

const SAMPLE_MS = 1000

interface AuthorshipOptions {
  root: string
  home: string
  blobs: BlobStore
  staging: Staging
  /** Whether the user has just been typing or clicking in another program. Absent without a window. */
  isUserActive?: () => Promise<boolean | undefined>
  /** When the session's newest shell was started. */
  latestStart(): number
  findInput(callId: string): string
}

export interface OwnFindings extends Findings {
  staged?: StagedChange[]
}

/** Observes one call, starting just before it runs. */
export interface Observation {
  end(): void
  /** Marks the changes that may be the user's, and adds what the call has staged. */
  attribute(findings: Findings): Promise<OwnFindings>
}

/** Separates a command's changes from the changes that the user made while it ran. */
export class Authorship {
  constructor(private readonly options: AuthorshipOptions) {}

  /** After a crash, marks the changes since the start of a call that may be the user's. */
  attributeKilled(
    files: readonly FileChange[],
    { line, startedAt }: { line?: { command: string; cwd: string }; startedAt: number },
  ): Promise<FileChange[]> {
    return markUnaccounted(files, { command: '', ...line, ...this.#describeRun(startedAt) })
  }

  #describeRun(startedAt: number): Omit<CommandRun, 'command'> {
    const { root, home, blobs, staging } = this.options
    return { root, home, blobs, startedAt, listStashed: (name) => staging.listStashed(startedAt, name) }
  }

  async observe(callId: string, effects: readonly Effect[]): Promise<Observation> {
    const { home, staging, isUserActive } = this.options
    const line = effects.find((effect) => effect.kind === 'command')
    const isStagedByLine = line && (await matchStagedFiles(line.command, line.cwd, home))
    const findStaged = isStagedByLine && (await staging.follow(isStagedByLine))

    let activity = isUserActive?.()
    const sample = (): void => void (activity = activity?.then((wasActive) => wasActive || isUserActive?.()))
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
        const command = line?.command ?? this.options.findInput(callId)
        const startedAt = Math.max(askedAt, this.options.latestStart())
        const wasUserActive = await activity
        const run = { command, cwd: line?.cwd, ...this.#describeRun(startedAt), endedAt, wasUserActive }
        const staged = findStaged ? await findStaged() : []
        const files = await markUnaccounted(findings.files, run)
        return { ...findings, files, ...(staged.length > 0 && { staged }) }
      },
    }
  }
}

/** A user is unlikely to save a file during a command this short. */
const BRIEF_MS = 2000
/** How long the shell may take to reach the first command of a line. */
const START_MS = 5000
/** A program writes its files one after another. After a longer pause, someone else is writing. */
const PAUSE_MS = 1000
/** The pause to use if a check may have started meanwhile. Formatters work file by file, and keep the longer one. */
const PAUSE_BESIDE_CHECK_MS = 400
/** The end time of a killed command is unknown. Few commands run longer than this in the foreground. */
const KILLED_RUN_MS = 120_000
const MAX_COMPARED_BYTES = 1024 * 1024

/** A command that has run, and what is known of the user meanwhile. */
export interface CommandRun extends LineContext {
  /** The command line, or the input of a call that is not a command. */
  command: string
  /** Absent for a call that is not a command. */
  cwd?: string
  startedAt: number
  /** Absent where Coppice was killed meanwhile. */
  endedAt?: number
  /** Whether the user was working in another program. Absent where that cannot be known. */
  wasUserActive?: boolean
  /** A `!COMMAND` of the user's ran meanwhile. */
  isBesideUser?: boolean
  blobs: BlobStore
}

interface Dated {
  change: FileChange
  /** Absent for a file that is gone, or that only moved with its folder. */
  time?: number
  /** Present for a file with several hard links. */
  inode?: number
}

async function dateChange(change: FileChange, startedAt: number): Promise<Dated> {
  if (!change.after || isFolderOnly(change)) return { change }
  const stats = await lstat(change.path).catch(loggedUnlessMissing('read the status of a file'))
  if (!stats) return { change }
  const time = stats.ctimeMs > startedAt - PAUSE_MS ? stats.ctimeMs : undefined
  return { change, time, inode: stats.nlink > 1 ? stats.ino : undefined }
}

/** The times at which each burst of writes began and ended, earliest first. */
function findBursts(dated: readonly Dated[], pauseMs = PAUSE_MS): { from: number; to: number }[] {
  const bursts: { from: number; to: number }[] = []
  for (const time of dated.flatMap((one) => one.time ?? []).sort((one, other) => one - other)) {
    const last = bursts.at(-1)
    if (last && time - last.to <= pauseMs) last.to = time
    else bursts.push({ from: time, to: time })
  }
  return bursts
}

/** Whether a change left every word in the file, as most formatting does. */
async function changesOnlyLayout({ before, after }: FileChange, blobs: BlobStore): Promise<boolean> {
  const [old, now] = await Promise.all(
    [before, after].map(async (state) => {
      const hash = hashIn(state) ?? ''
      const size = (await blobs.readSize(hash)) ?? Infinity
      const bytes = size <= MAX_COMPARED_BYTES && (await blobs.get(hash))
      if (!bytes) return null
      const text = bytes.toString('latin1').toLowerCase()
      return (text.match(/[\w\x80-\xff]+/g) ?? []).sort().join(' ')
    }),
  )
  return old !== null && old === now
}

/** Tests whether a tool, and not a check before or after it, was running at a time. `named` are known to be a tool's. */
function findToolTimes(
  parts: readonly LinePart[],
  dated: readonly Dated[],
  named: readonly Dated[],
  { startedAt, endedAt, wasUserActive }: CommandRun,
): (time: number) => boolean {
  const first = parts.findIndex(({ kind }) => kind === 'wait')
  const last = parts.findLastIndex(({ kind }) => kind === 'wait')
  const tools = parts.filter(isTool)
  const isAway = wasUserActive === false
  const isStrict = first >= 0 && !isAway && tools.every(({ kind }) => kind !== 'formatter')
  const bursts = findBursts(dated, isStrict ? PAUSE_BESIDE_CHECK_MS : PAUSE_MS)
  const sure = bursts.filter(({ from, to }) => named.some(({ time = 0 }) => from <= time && time <= to))
  const isSure = (time: number): boolean => sure.some(({ from, to }) => from <= time && time <= to)
  if (tools.length === 1 && sure.length > 0 && !isAway) return isSure
  if (first < 0) return () => true
  // Between two checks, a tool's writes are known only if there are no others.
  const isBetween = endedAt !== undefined && parts.slice(first, last).some(isTool)
  if (isBetween && (isAway || bursts.length <= tools.length)) return () => true

  const leading = parts.slice(0, first).filter(isTool).length
  const trailing = parts.slice(last).filter(isTool).length
  const until = bursts.slice(0, leading).at(-1)?.to ?? -Infinity
  const since = (trailing && bursts.slice(-trailing)[0]?.from) || Infinity
  // A tool may have written nothing. So while the user is active, only the start and end of the line are certain.
  const reach = wasUserActive ? START_MS : Infinity
  return (time) =>
    isSure(time) ||
    (time <= until && time - startedAt <= reach) ||
    (time >= since && (endedAt ?? time) - time <= reach)
}

/** The deletions among changes of unknown author, without those that are half of a rename or a move. */
function findDeletions(changes: readonly FileChange[]): FileChange[] {
  const made = changes.filter((change) => change.after && !isFolderOnly(change))
  const hashes = new Set(made.flatMap(({ after }) => hashIn(after) ?? []))
  const names = new Set(made.flatMap((change) => (change.before ? [] : path.basename(change.path))))
  const isMoved = (change: FileChange): boolean =>
    hashes.has(hashIn(change.before) ?? '') || names.has(path.basename(change.path))
  const deleted = changes.filter(({ after }) => !after)
  const left = foldersAbove(deleted.filter(isMoved).map((change) => change.path))
  return deleted.filter((change) => !isMoved(change) && !left.has(change.path))
}

/** Whether a program of unknown purpose is the only likely author of what changed at a time. */
function ranAlone(parts: readonly LinePart[], time: number | undefined, run: CommandRun): boolean {
  const { startedAt, endedAt = Infinity, wasUserActive } = run
  if (wasUserActive !== undefined) return !wasUserActive
  // After a crash, undo must be able to restore a file that was moved away.
  if (run.endedAt === undefined && time === undefined) return true
  if (endedAt - startedAt <= BRIEF_MS) return true
  const firstWait = parts.findIndex(({ kind }) => kind === 'wait')
  if (firstWait < 0 || time === undefined) return false
  const isFirst = parts.slice(0, firstWait).some(({ kind }) => kind === 'unknown')
  return (isFirst ? time - startedAt : endedAt - time) <= BRIEF_MS
}

async function findAccounted(files: readonly FileChange[], run: CommandRun): Promise<Set<FileChange>> {
  const { command, cwd, startedAt, endedAt, blobs } = run
  const parts = cwd === undefined ? readUnknown(command) : await readLine(command, cwd, run)
  // Anyone may have written between the kill and now.
  if (endedAt === undefined) parts.push({ kind: 'wait', isIdle: true })
  const dated = await mapConcurrently(files, (change) => dateChange(change, startedAt))
  const isExplained = ({ change }: Dated, kind: LinePart['kind'], some = parts): boolean =>
    some.some((part) => part.kind === kind && 'explains' in part && part.explains(change, files))

  // An edit at the start of a line ended before the check began, so it does not explain a later write to its file.
  const firstSlow = parts.findIndex((part) => part.kind === 'wait' || isTool(part))
  const laterParts = parts[firstSlow]?.kind === 'wait' ? parts.slice(firstSlow) : parts
  const edited = new Set(dated.filter((one) => isExplained(one, 'edit')))
  const [opening] = findBursts([...edited])
  const editsEnd = Math.max(
    startedAt + START_MS,
    opening && opening.from <= startedAt + START_MS ? opening.to : 0,
  )
  const named = new Set(dated.filter((one) => isExplained(one, 'named')))
  const byTools = dated.filter((one) => named.has(one) || !edited.has(one))
  const isToolTime = findToolTimes(parts, byTools, [...named], run)
  // During a check, changed words are more likely the user's save than a formatter's work.
  const hasWait = parts.some(({ kind }) => kind === 'wait')
  const rewriters = parts.filter((part) => part.kind === 'formatter' && !(hasWait && part.keepsWords))
  const hasUnknown = parts.some(({ kind }) => kind === 'unknown')

  const isAccounted = async (one: Dated): Promise<boolean> => {
    const { change, time } = one
    if (endedAt === undefined && (time ?? 0) > startedAt + KILLED_RUN_MS) return false
    if (edited.has(one) && ((time ?? 0) <= editsEnd || isExplained(one, 'edit', laterParts))) return true
    if (named.has(one) || isExplained(one, 'output')) return true
    const isInTime = time === undefined || isToolTime(time)
    if (isInTime && isExplained(one, 'formatter', rewriters)) return true
    if (isExplained(one, 'formatter') && (await changesOnlyLayout(change, blobs))) return true
    return isInTime && (isExplained(one, 'tool') || (hasUnknown && ranAlone(parts, time, run)))
  }
  const verdicts = await mapConcurrently(dated, isAccounted)
  const inodes = new Set(dated.flatMap(({ inode }, at) => (verdicts[at] && inode) || []))
  const accounted = new Set(
    dated.filter(({ inode }, at) => verdicts[at] || inodes.has(inode ?? 0)).map(({ change }) => change),
  )
  // Any script or test may delete files, and restoring a file destroys none of the user's work.
  const runsCode = parts.some((part) => part.kind === 'unknown' || (part.kind === 'wait' && !part.isIdle))
  const deletions =
    runsCode && !run.isBesideUser ? findDeletions(files.filter((change) => !accounted.has(change))) : []
  return new Set([...accounted, ...deletions])
}

/**
 * Marks the changes that a command does not account for, since they may be the user's. Beside a `!COMMAND` all
 * come marked, and those that the command accounts for lose the mark, as if the user had worked in a terminal.
 */
export async function markUnaccounted(
  found: readonly FileChange[],
  given: CommandRun,
): Promise<FileChange[]> {
  const isBesideUser = found.some(({ uncertain }) => uncertain === 'user')
  const run = isBesideUser ? { ...given, isBesideUser, wasUserActive: true } : given
  const files = found.map(({ uncertain, ...change }): FileChange =>
    uncertain && uncertain !== 'user' ? { ...change, uncertain } : change,
  )
  if (files.every((change) => change.uncertain)) return files
  const accounted = await findAccounted(files, run)
  const folders = foldersAbove([...accounted].map((change) => change.path))
  return files.map((change) =>
    change.uncertain || accounted.has(change) || folders.has(change.path)
      ? change
      : { ...change, uncertain: 'user' },
  )
}
