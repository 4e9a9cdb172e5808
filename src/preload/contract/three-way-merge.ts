const DIFF_TIME_LIMIT_MS = 2000

/** A run of merged lines, or a conflict with the lines that each side has there. */
export type MergeRegion = { lines: string[] } | { ours: string[]; theirs: string[] }

/** Lines `start` up to `end` of the base become `lines`. */
interface Hunk {
  side: 'ours' | 'theirs'
  start: number
  end: number
  lines: string[]
}

interface Group extends Pick<Hunk, 'start' | 'end'> {
  hunks: Hunk[]
}

function isSame(one: readonly string[], other: readonly string[]): boolean {
  return one.length === other.length && one.every((line, at) => line === other[at])
}

/** `null` where comparing takes too long. */
async function findHunks(
  base: string[],
  lines: string[],
  side: Hunk['side'],
  yields: boolean,
): Promise<Hunk[] | null> {
  const { diffArrays } = await import('diff')
  const timeout = DIFF_TIME_LIMIT_MS
  const changes = await new Promise<ReturnType<typeof diffArrays<string>> | undefined>((callback) => {
    if (yields) diffArrays(base, lines, { timeout, callback })
    else callback(diffArrays(base, lines, { timeout }))
  })
  if (!changes) return null

  const hunks: Hunk[] = []
  let position = 0
  let open: Hunk | null = null
  for (const { added, removed, value } of changes) {
    if (!added && !removed) open = null
    else if (!open) hunks.push((open = { side, start: position, end: position, lines: [] }))
    if (!added) position += value.length
    if (open && added) open.lines = open.lines.concat(value)
    if (open) open.end = position
  }
  return hunks
}

/** Hunks belong together where they overlap, or insert at the same place. Unlike in diff3, neighbours do not. */
function groupHunks(hunks: readonly Hunk[]): Group[] {
  const groups: Group[] = []
  for (const hunk of hunks.toSorted((one, other) => one.start - other.start || one.end - other.end)) {
    const last = groups.at(-1)
    if (last && (hunk.start < last.end || (hunk.start === last.start && hunk.end === last.end))) {
      last.end = Math.max(last.end, hunk.end)
      last.hunks.push(hunk)
    } else groups.push({ start: hunk.start, end: hunk.end, hunks: [hunk] })
  }
  return groups
}

function mergeGroup(base: readonly string[], { start, end, hunks }: Group): MergeRegion {
  const apply = (side: Hunk['side']): string[] => {
    const own = hunks.filter((hunk) => hunk.side === side)
    const pieces = own.flatMap((hunk, at) =>
      base.slice(own[at - 1]?.end ?? start, hunk.start).concat(hunk.lines),
    )
    return pieces.concat(base.slice(own.at(-1)?.end ?? start, end))
  }
  const [ours, theirs] = [apply('ours'), apply('theirs')]
  if (hunks.every(({ side }) => side === 'theirs')) return { lines: theirs }
  return hunks.every(({ side }) => side === 'ours') || isSame(ours, theirs)
    ? { lines: ours }
    : { ours, theirs }
}

/**
 * Merges two sides' changes to the lines of `base`. Every line that a side wrote is in the result.
 * With `yields`, comparing pauses between its rounds, which is slower but keeps the main thread free.
 */
export async function mergeThreeWay(
  base: string[],
  ours: string[],
  theirs: string[],
  { yields = false } = {},
): Promise<MergeRegion[]> {
  if (isSame(base, theirs) || isSame(ours, theirs)) return [{ lines: ours }]
  if (isSame(base, ours)) return [{ lines: theirs }]
  const ourHunks = await findHunks(base, ours, 'ours', yields)
  const theirHunks = ourHunks && (await findHunks(base, theirs, 'theirs', yields))
  if (!ourHunks || !theirHunks) return [{ ours, theirs }]

  const groups = groupHunks([...ourHunks, ...theirHunks])
  const regions = groups.flatMap((group, at) => [
    { lines: base.slice(groups[at - 1]?.end ?? 0, group.start) },
    mergeGroup(base, group),
  ])
  return [...regions, { lines: base.slice(groups.at(-1)?.end) }]
}

/** Merges three texts. At a conflict both versions stay, between git's markers. */
export async function mergeWithMarkers(
  base: string,
  ours: string,
  theirs: string,
  labels: { ours: string; theirs: string },
): Promise<string> {
  const regions = await mergeThreeWay(base.split('\n'), ours.split('\n'), theirs.split('\n'))
  const lines = regions.flatMap((region) =>
    'lines' in region
      ? region.lines
      : [`<<<<<<< ${labels.ours}`, ...region.ours, '=======', ...region.theirs, `>>>>>>> ${labels.theirs}`],
  )
  return lines.join('\n')
}
