import { MAX_EDIT_BYTES } from '../workspace/files'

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
  const sameLines =
    one.lines.length === other.lines.length && one.lines.every((line, at) => line === other.lines[at])
  return one.start === other.start && one.end === other.end && sameLines
}

/**
 * Both sides' changes to `base`, or `null` where they touch the same lines. Unlike diff3, changes to
 * neighbouring lines are no conflict, since neither can be lost. Two insertions at one place are.
 */
export async function mergeLines(base: Buffer, ours: Buffer, theirs: Buffer): Promise<Buffer | null> {
  if (![base, ours, theirs].every(isMergeable)) return null
  const lines = linesOf(base)
  const one = await hunksOf(lines, linesOf(ours))
  const other = await hunksOf(lines, linesOf(theirs))
  if (!one || !other) return null

  const pieces: string[][] = []
  let previous: Hunk = { start: -1, end: 0, lines: [] }
  for (const hunk of [...one, ...other].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (isSameHunk(hunk, previous)) continue
    if (hunk.start < previous.end || (hunk.start === previous.start && hunk.end === previous.end)) return null
    pieces.push(lines.slice(previous.end, hunk.start), hunk.lines)
    previous = hunk
  }
  return Buffer.from([...pieces, lines.slice(previous.end)].flat().join('\n'), 'latin1')
}
