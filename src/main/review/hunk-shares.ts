import type { Hunk } from '#contract/review'
import { linesIn, type Revision, type TracedLine, traceLines } from './line-history'

export interface HunkShares {
  /** How many lines that the agent did not write go with the whole hunk. */
  foreignLines: number
  /** The text without the agent's part, where the hunk has two parts that can be told apart. */
  withoutAgent: string | null
}

/** Whose a hunk is. The texts have line feeds, and `revisions` lead from the one to the other. */
export async function sharesOf(
  before: string,
  after: string,
  revisions: readonly Revision[],
  hunk: Hunk,
): Promise<HunkShares> {
  const current = after.split('\n')
  const restored = before.split('\n').slice(hunk.before.start, hunk.before.end)
  const traced = await traceLines(before, [...revisions, { text: after, by: 'other' }])
  if (!traced) return { foreignLines: hunk.after.end - hunk.after.start, withoutAgent: null }

  const lines = linesIn(traced, hunk.after)
  const foreign = lines.filter(({ addedBy, removedBy }) => addedBy === 'other' && !removedBy)
  const foreignLines = countMissing(textsOf(foreign), restored)
  if (!isSeparable(lines, restored)) return { foreignLines, withoutAgent: null }

  const left = lines.filter(({ addedBy, removedBy }) => addedBy !== 'agent' && removedBy !== 'other')
  const text = [...current.slice(0, hunk.after.start), ...textsOf(left), ...current.slice(hunk.after.end)]
  const isPart = !isSame(text, current) && !isSame(textsOf(left), restored)
  return { foreignLines, withoutAgent: isPart ? text.join('\n') : null }
}

/** Not where someone rewrote the agent's lines, or where repeated lines let the hunk be drawn elsewhere. */
function isSeparable(lines: readonly TracedLine[], restored: readonly string[]): boolean {
  if (lines.some(({ addedBy, removedBy }) => addedBy === 'agent' && removedBy === 'other')) return false
  return isSame(textsOf(lines.filter(({ addedBy }) => !addedBy)), restored)
}

function textsOf(lines: readonly TracedLine[]): string[] {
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
