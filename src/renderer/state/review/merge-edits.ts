const DIFF_TIME_LIMIT_MS = 2000

/** Lines `start` up to `end` of the base became `lines` on one side. */
interface Change {
  start: number
  end: number
  lines: string[]
  isMine: boolean
}

async function changesOf(base: string[], text: string, isMine: boolean): Promise<Change[]> {
  const { diffArrays } = await import('diff')
  const lines = text.split('\n')
  const parts = diffArrays(base, lines, { timeout: DIFF_TIME_LIMIT_MS })
  if (!parts) return [{ start: 0, end: base.length, lines, isMine }]

  const changes: Change[] = []
  let position = 0
  let open: Change | null = null
  for (const { added, removed, value } of parts) {
    if (!added && !removed) open = null
    else if (!open) changes.push((open = { start: position, end: position, lines: [], isMine }))
    if (!added) position += value.length
    if (open && added) open.lines = open.lines.concat(value)
    if (open) open.end = position
  }
  return changes
}

/** Both sides' edits to `base`. Where they touch the same lines, both versions stay, between git's markers. */
export async function mergeEdits(
  base: string,
  mine: string,
  theirs: string,
  labels: { mine: string; theirs: string },
): Promise<string> {
  const lines = base.split('\n')
  const changes = [...(await changesOf(lines, mine, true)), ...(await changesOf(lines, theirs, false))]
  const groups: { start: number; end: number; changes: Change[] }[] = []
  for (const change of changes.sort((one, other) => one.start - other.start || one.end - other.end)) {
    const last = groups.at(-1)
    if (last && (change.start < last.end || change.start === last.start)) {
      last.end = Math.max(last.end, change.end)
      last.changes.push(change)
    } else groups.push({ start: change.start, end: change.end, changes: [change] })
  }

  let position = 0
  const merged = groups.flatMap((group) => {
    const sideOf = (isMine: boolean): string[] => {
      let at = group.start
      const own = group.changes.filter((change) => change.isMine === isMine)
      const pieces = own.flatMap((change) => {
        const before = lines.slice(at, change.start)
        at = change.end
        return before.concat(change.lines)
      })
      return pieces.concat(lines.slice(at, group.end))
    }
    const untouched = lines.slice(position, group.start)
    position = group.end
    const [ours, other] = [sideOf(true), sideOf(false)]
    if (group.changes.every(({ isMine }) => !isMine)) return untouched.concat(other)
    if (group.changes.every(({ isMine }) => isMine) || JSON.stringify(ours) === JSON.stringify(other))
      return untouched.concat(ours)
    return untouched.concat(`<<<<<<< ${labels.mine}`, ours, '=======', other, `>>>>>>> ${labels.theirs}`)
  })
  return merged.concat(lines.slice(position)).join('\n')
}
