import type { Hunk } from '#contract/review'

interface LineChange {
  originalStartLineNumber: number
  originalEndLineNumber: number
  modifiedStartLineNumber: number
  modifiedEndLineNumber: number
}

/** Monaco gives a side without lines as the line before it and an end of 0. */
function toRange(first: number, last: number): Hunk['before'] {
  return last === 0 ? { start: first, end: first } : { start: first - 1, end: last }
}

export function toHunk(change: LineChange): Hunk {
  return {
    before: toRange(change.originalStartLineNumber, change.originalEndLineNumber),
    after: toRange(change.modifiedStartLineNumber, change.modifiedEndLineNumber),
  }
}

/** `after` with these hunks, which are in order, as they were in `before`. */
export function withoutHunks(before: string, after: string, hunks: readonly Hunk[]): string {
  const [old, current] = [before.split('\n'), after.split('\n')]
  const pieces = hunks.flatMap((hunk, index) => [
    current.slice(hunks[index - 1]?.after.end ?? 0, hunk.after.start),
    old.slice(hunk.before.start, hunk.before.end),
  ])
  return [...pieces, current.slice(hunks.at(-1)?.after.end ?? 0)].flat().join('\n')
}

/** The hunk on a line, or else one that only removed lines next to it. */
export function hunkAt(hunks: readonly Hunk[], line: number): Hunk | undefined {
  return (
    hunks.find(({ after }) => after.start < line && line <= after.end) ??
    hunks.find(({ after }) => after.start === after.end && (line === after.start || line === after.start + 1))
  )
}
