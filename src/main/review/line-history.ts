import type { Hunk } from '#contract/review'

const DIFF_TIME_LIMIT_MS = 2000

type Writer = 'agent' | 'other'

/** A text that a file came to have, with line feeds, and who made it so. */
export interface Revision {
  text: string
  by: Writer
}

/** A line of any revision. Those of the earliest were added by nobody. */
export interface TracedLine {
  text: string
  addedBy?: Writer
  removedBy?: Writer
}

/** Every line that a file has had, in order, removed ones included. `null` where comparing takes too long. */
export async function traceLines(
  earliest: string,
  revisions: readonly Revision[],
): Promise<TracedLine[] | null> {
  let lines: TracedLine[] | null = earliest.split('\n').map((text) => ({ text }))
  for (const revision of revisions) lines &&= await revised(lines, revision)
  return lines
}

async function revised(lines: readonly TracedLine[], { text, by }: Revision): Promise<TracedLine[] | null> {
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
export function linesIn(lines: readonly TracedLine[], { start, end }: Hunk['after']): TracedLine[] {
  const positions = lines.flatMap((line, index) => (line.removedBy ? [] : index))
  return lines.slice((positions[start - 1] ?? -1) + 1, positions[end])
}
