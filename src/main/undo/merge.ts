import { MAX_EDIT_BYTES } from '../workspace/files/files'

/** Diffing gives up after this long, and the file is then treated as a conflict. */
const DIFF_TIME_LIMIT_MS = 2000
const UTF16_MARK = /^(fffe|feff)/

/** Lines `start` up to `end` of the base become `lines`. */
interface Hunk {
  start: number
  end: number
  lines: string[]
}

export function isMergeable(bytes: Buffer): boolean {
  return (
    bytes.length <= MAX_EDIT_BYTES && (UTF16_MARK.test(bytes.toString('hex', 0, 2)) || !bytes.includes(0))
  )
}

/** Latin-1 maps each byte to one character and back, so no encoding or line ending is ever converted. */
export function linesOf(bytes: Buffer): string[] {
  return bytes.toString('latin1').split('\n')
}

async function hunksOf(base: string[], side: string[]): Promise<Hunk[] | null> {
  const { diffArrays } = await import('diff')
  const changes = await new Promise<ReturnType<typeof diffArrays<string>> | undefined>((callback) => {
    // With a callback the diff yields between its rounds, which keeps the main thread free.
    diffArrays(base, side, { timeout: DIFF_TIME_LIMIT_MS, callback })
  })
  if (!changes) return null

  const hunks: Hunk[] = []
  let position = 0
  let open: Hunk | null = null
  for (const { added, removed, value } of changes) {
    if (!added && !removed) open = null
    else if (!open) hunks.push((open = { start: position, end: position, lines: [] }))
    if (!added) position += value.length
    if (open && added) open.lines = open.lines.concat(value)
    if (open) open.end = position
  }
  return hunks
}

function isSameHunk(one: Hunk, other: Hunk): boolean {
  const sameLines = (): boolean =>
    one.lines.length === other.lines.length && one.lines.every((line, at) => line === other.lines[at])
  return one.start === other.start && one.end === other.end && sameLines()
}

/** Unlike in diff3, changes to neighbouring lines do not clash, since neither can be lost. */
function clashes(one: Hunk, other: Hunk): boolean {
  return (
    (one.start < other.end && other.start < one.end) || (one.start === other.start && one.end === other.end)
  )
}

/** Both sides' changes to `base`, with theirs winning where they clash. `null` where lines cannot be compared. */
export async function mergeFavouringTheirs(
  base: Buffer,
  ours: Buffer,
  theirs: Buffer,
): Promise<{ content: Buffer; hasClash: boolean } | null> {
  if (![base, ours, theirs].every(isMergeable)) return null
  const lines = linesOf(base)
  const ourHunks = await hunksOf(lines, linesOf(ours))
  const theirHunks = await hunksOf(lines, linesOf(theirs))
  if (!ourHunks || !theirHunks) return null

  const own = ourHunks.filter((hunk) => !theirHunks.some((other) => isSameHunk(hunk, other)))
  const kept = own.filter((hunk) => !theirHunks.some((other) => clashes(hunk, other)))
  const pieces: string[][] = []
  let position = 0
  for (const hunk of [...kept, ...theirHunks].sort((a, b) => a.start - b.start || a.end - b.end)) {
    pieces.push(lines.slice(position, hunk.start), hunk.lines)
    position = hunk.end
  }
  const content = Buffer.from([...pieces, lines.slice(position)].flat().join('\n'), 'latin1')
  return { content, hasClash: kept.length < own.length }
}
