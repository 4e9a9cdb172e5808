import { setImmediate as nextTurn } from 'node:timers/promises'
import type { FileDiff } from '#contract/questions'
import { MAX_EDIT_BYTES } from '../files/files'
import { decodeText, type Encodings } from './text'

const MAX_EDIT_DISTANCE = 500
/** At worst a diff compares every line once for each edit. */
const MAX_COMPARISONS = 5_000_000
const LINES_PER_TURN = 20_000

export interface ChangeCounts {
  added: number
  removed: number
}

/** A side is `null` where the file does not exist. */
export function fileDiff(
  path: string,
  before: Buffer | null,
  after: Buffer | null,
  encodings: Encodings = {},
): FileDiff {
  if (!before && !after) return { kind: 'missing', path }
  if (Math.max(before?.length ?? 0, after?.length ?? 0) > MAX_EDIT_BYTES) return { kind: 'large', path }
  const old = before && decodeText(before, encodings)
  const current = after && decodeText(after, encodings)
  if ((before && !old) || (after && !current)) return { kind: 'binary', path }
  return { kind: 'text', path, before: old?.text ?? null, after: current?.text ?? null }
}

/** Lines added and removed. Where an exact answer would take long, lines that only moved are not counted. */
export async function countChanges(diff: FileDiff): Promise<ChangeCounts> {
  if (diff.kind !== 'text') return { added: 0, removed: 0 }
  const ids = new Map<string, number>()
  const before = await lineIds(diff.before ?? '', ids)
  const after = await lineIds(diff.after ?? '', ids)
  const kept = await countKept(before, after, ids.size)
  return { added: after.length - kept, removed: before.length - kept }
}

/** Counted from 1. */
export function firstChangedLine(before: string, after: string): number {
  let line = 1
  for (let index = 0; index < after.length && before[index] === after[index]; index++) {
    if (after[index] === '\n') line++
  }
  return line
}

async function lineIds(text: string, ids: Map<string, number>): Promise<number[]> {
  const lines: number[] = []
  for (const [line] of text.matchAll(/[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n/g)) {
    const id = ids.get(line) ?? ids.size
    ids.set(line, id)
    if (lines.push(id) % LINES_PER_TURN === 0) await nextTurn()
  }
  return lines
}

async function countKept(before: number[], after: number[], distinct: number): Promise<number> {
  const inBefore = tally(before, distinct)
  const inAfter = tally(after, distinct)
  // A line that only one side has cannot be kept. Without those lines a rewrite is quick to compare.
  const old = before.filter((id) => inAfter[id])
  const current = after.filter((id) => inBefore[id])
  if (old.length === current.length && old.every((id, index) => id === current[index])) return old.length

  const { diffArrays } = await import('diff')
  const longer = Math.max(old.length, current.length)
  const maxEditLength = Math.min(MAX_EDIT_DISTANCE, Math.ceil(MAX_COMPARISONS / longer))
  const changes = diffArrays(old, current, { maxEditLength })
  if (!changes) {
    const shared = inBefore.reduce((sum, count, id) => sum + Math.min(count, inAfter[id] ?? 0), 0)
    // The sides are known to differ, so a mere reordering must not read as no change.
    return Math.min(shared, longer - 1)
  }
  return changes.reduce((sum, change) => sum + (change.added || change.removed ? 0 : change.count), 0)
}

function tally(ids: number[], distinct: number): Uint32Array {
  const counts = new Uint32Array(distinct)
  for (const id of ids) counts[id] = (counts[id] ?? 0) + 1
  return counts
}
