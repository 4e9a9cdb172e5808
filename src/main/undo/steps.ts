import path from 'node:path'
import { type FileChange, type FileState, hashIn } from '#contract/journal'
import type { BlobStore } from '../system/storage/blobs'
import { isMergeable, splitLines } from './merge'

/** Comparing contents is tried only while there are at most this many pairs left to compare. */
const MAX_COMPARED_PAIRS = 100

/** A recorded change that can be taken back: a call's, or an earlier restore's. */
export interface Recorded extends FileChange {
  id: string
  /** The changes of one entry happened together. */
  entry: string
  command?: string
}

/** One file going from a state to another. `from` and `to` differ when it was moved. */
export interface Step {
  from: string
  to: string
  before: FileState
  after: FileState
  changes: Recorded[]
}

export function grouped<Item>(items: readonly Item[], toKey: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>()
  for (const item of items) {
    const key = toKey(item)
    const group = groups.get(key)
    if (group) group.push(item)
    else groups.set(key, [item])
  }
  return groups
}

async function isAlike(gone: Recorded, made: Recorded, blobs: BlobStore): Promise<boolean> {
  const [old, now] = await Promise.all(
    [gone.before, made.after].map((state) => blobs.get(hashIn(state) ?? '')),
  )
  if (!old || !now || !isMergeable(old) || !isMergeable(now)) return false
  const filled = (bytes: Buffer): string[] => splitLines(bytes).filter((line) => line.trim())
  const [known, lines] = [new Set(filled(old)), filled(now)]
  return (
    lines.length > 0 &&
    2 * lines.filter((line) => known.has(line)).length >= Math.max(known.size, lines.length)
  )
}

/** For each file that one call made by moving another, the deletion that it came from. */
async function findMoves(changes: readonly Recorded[], blobs: BlobStore): Promise<Map<Recorded, Recorded>> {
  const gone = new Set(changes.filter(({ before, after }) => before?.kind === 'file' && !after))
  const made = changes.filter(({ before, after }) => !before && after?.kind === 'file')
  const moves = new Map<Recorded, Recorded>()
  const unpaired = (): Recorded[] => made.filter((change) => !moves.has(change))
  const pair = (target: Recorded, source: Recorded | undefined): void => {
    if (!source || source.uncertain !== target.uncertain) return
    moves.set(target, source)
    gone.delete(source)
  }

  const content = ({ before, after }: Recorded): string => hashIn(before ?? after) ?? ''
  for (const toKey of [(change: Recorded) => content(change) + path.basename(change.path), content]) {
    const sources = grouped([...gone].toReversed(), toKey)
    for (const target of unpaired()) pair(target, sources.get(toKey(target))?.pop())
  }
  if (gone.size * unpaired().length > MAX_COMPARED_PAIRS) return moves
  for (const target of unpaired()) {
    for (const source of gone) {
      if (!moves.has(target) && (await isAlike(source, target, blobs))) pair(target, source)
    }
  }
  return moves
}

async function buildSteps(changes: readonly Recorded[], blobs: BlobStore): Promise<Step[]> {
  const moves = await findMoves(changes, blobs)
  const sources = new Set(moves.values())
  return changes
    .filter((change) => !sources.has(change))
    .map((change) => {
      const source = moves.get(change) ?? change
      const { path: from, before } = source
      const parts = source === change ? [change] : [source, change]
      return { from, to: change.path, before, after: change.after, changes: parts }
    })
}

/** The steps of each file, oldest first. Paths that a move ties together share one list. */
export async function buildHistories(changes: readonly Recorded[], blobs: BlobStore): Promise<Step[][]> {
  const steps: Step[][] = []
  for (const together of grouped(changes, ({ entry }) => entry).values())
    steps.push(await buildSteps(together, blobs))

  const tiedTo = new Map<string, string>()
  const findLeader = (file: string): string => {
    const next = tiedTo.get(file)
    return next === undefined ? file : findLeader(next)
  }
  for (const { from, to } of steps.flat()) {
    if (findLeader(from) !== findLeader(to)) tiedTo.set(findLeader(to), findLeader(from))
  }
  return [...grouped(steps.flat(), ({ to }) => findLeader(to)).values()]
}
