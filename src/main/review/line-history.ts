import { type FileState, hashIn } from '#contract/journal'
import type { Hunk } from '#contract/review'
import type { JournalChange } from '../history/journal'
import type { BlobStore } from '../system/storage/blobs'
import { withLineFeeds } from '../workspace/text/line-endings'
import { decodeText, type Encodings } from '../workspace/text/text'

const DIFF_TIME_LIMIT_MS = 2000

type Writer = 'agent' | 'other'

/** A text that a file came to have, with line feeds, and who made it so. */
export interface Revision {
  text: string
  by: Writer
}

/** A line of any revision. Those of the earliest were added by nobody. */
interface TracedLine {
  text: string
  addedBy?: Writer
  removedBy?: Writer
}

/** Every line that a file has had, in order, removed ones included. `null` where comparing takes too long. */
async function traceLines(earliest: string, revisions: readonly Revision[]): Promise<TracedLine[] | null> {
  let lines: TracedLine[] | null = earliest.split('\n').map((text) => ({ text }))
  for (const revision of revisions) lines &&= await applyRevision(lines, revision)
  return lines
}

async function applyRevision(
  lines: readonly TracedLine[],
  { text, by }: Revision,
): Promise<TracedLine[] | null> {
  const { diffArrays } = await import('diff')
  const [old, current] = [lines.filter((line) => !line.removedBy).map((line) => line.text), text.split('\n')]
  const known = new Set(old)
  const wanted = new Set(current)
  // A line that only one side has cannot be kept. Without those lines a rewrite is quick to compare.
  const changes = await new Promise<ReturnType<typeof diffArrays<string>> | undefined>((callback) => {
    diffArrays(
      old.filter((line) => wanted.has(line)),
      current.filter((line) => known.has(line)),
      { timeout: DIFF_TIME_LIMIT_MS, callback },
    )
  })
  if (!changes) return null
  const keptOld = changes.flatMap(({ added, removed, value }) => (added ? [] : value.map(() => !removed)))
  const keptNew = changes.flatMap(({ added, removed, value }) => (removed ? [] : value.map(() => !added)))

  // What comes before each kept line, and last what follows them all.
  const insertions: TracedLine[][] = [[]]
  let position = 0
  for (const line of current) {
    if (known.has(line) && keptNew[position++]) insertions.push([])
    else insertions.at(-1)?.push({ text: line, addedBy: by })
  }

  const pieces: TracedLine[][] = []
  let earlierRemoved: TracedLine[] = []
  let kept = 0
  position = 0
  for (const line of lines) {
    if (line.removedBy) {
      earlierRemoved.push(line)
      continue
    }
    // New lines go straight after those that they replace.
    if (wanted.has(line.text) && keptOld[position++])
      pieces.push(insertions[kept++] ?? [], earlierRemoved, [line])
    else pieces.push(earlierRemoved, [{ ...line, removedBy: by }])
    earlierRemoved = []
  }
  return [...pieces, insertions[kept] ?? [], earlierRemoved].flat()
}

/** A hunk's lines, with the removed ones among and around them. */
function selectLines(lines: readonly TracedLine[], { start, end }: Hunk['after']): TracedLine[] {
  const positions = lines.flatMap((line, index) => (line.removedBy ? [] : index))
  return lines.slice((positions[start - 1] ?? -1) + 1, positions[end])
}

async function readText(state: FileState, blobs: BlobStore, encodings: Encodings): Promise<string | null> {
  const hash = hashIn(state)
  if (!hash) return ''
  const bytes = await blobs.get(hash)
  const decoded = bytes && decodeText(bytes, encodings)
  return decoded ? withLineFeeds(decoded.text) : null
}

/** The texts that a session's changes took a file through. What is not surely the agent's is someone else's. */
export async function listRevisions(
  changes: readonly JournalChange[],
  blobs: BlobStore,
  encodings: Encodings,
): Promise<Revision[]> {
  const revisions: Revision[] = []
  for (const change of changes) {
    if (change.reverted || change.uncertain) continue
    const [before, after] = await Promise.all([
      readText(change.before, blobs, encodings),
      readText(change.after, blobs, encodings),
    ])
    if (before === null || after === null) continue
    if (before !== revisions.at(-1)?.text) revisions.push({ text: before, by: 'other' })
    revisions.push({ text: after, by: 'agent' })
  }
  return revisions
}

interface HunkParts {
  /** How many lines that the agent did not write go with the whole hunk. */
  foreignLines: number
  /** The text without the agent's part, where the hunk has two parts that can be told apart. */
  withoutAgent: string | null
}

/** Whose a hunk is. The texts have line feeds, and `revisions` lead from the one to the other. */
export async function splitHunk(
  before: string,
  after: string,
  revisions: readonly Revision[],
  hunk: Hunk,
): Promise<HunkParts> {
  const current = after.split('\n')
  const restored = before.split('\n').slice(hunk.before.start, hunk.before.end)
  const traced = await traceLines(before, [...revisions, { text: after, by: 'other' }])
  if (!traced) return { foreignLines: hunk.after.end - hunk.after.start, withoutAgent: null }

  const lines = selectLines(traced, hunk.after)
  const foreign = lines.filter(({ addedBy, removedBy }) => addedBy === 'other' && !removedBy)
  const foreignLines = countMissing(toTexts(foreign), restored)
  if (!isSeparable(lines, restored)) return { foreignLines, withoutAgent: null }

  const left = lines.filter(({ addedBy, removedBy }) => addedBy !== 'agent' && removedBy !== 'other')
  const text = [...current.slice(0, hunk.after.start), ...toTexts(left), ...current.slice(hunk.after.end)]
  const isPart = !isSame(text, current) && !isSame(toTexts(left), restored)
  return { foreignLines, withoutAgent: isPart ? text.join('\n') : null }
}

/** Not where someone rewrote the agent's lines, or where repeated lines let the hunk be drawn elsewhere. */
function isSeparable(lines: readonly TracedLine[], restored: readonly string[]): boolean {
  if (lines.some(({ addedBy, removedBy }) => addedBy === 'agent' && removedBy === 'other')) return false
  return isSame(toTexts(lines.filter(({ addedBy }) => !addedBy)), restored)
}

function toTexts(lines: readonly TracedLine[]): string[] {
  return lines.map(({ text }) => text)
}

function isSame(one: readonly string[], other: readonly string[]): boolean {
  return one.length === other.length && one.every((line, index) => line === other[index])
}

function countMissing(lines: readonly string[], among: readonly string[]): number {
  const spare = new Map<string, number>()
  for (const line of among) spare.set(line, (spare.get(line) ?? 0) + 1)
  return lines.filter((line) => {
    const count = spare.get(line) ?? 0
    spare.set(line, count - 1)
    return count <= 0
  }).length
}
