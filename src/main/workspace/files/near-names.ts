const MAX_NAMES = 5

/** The names that `wanted` may be a slip for: another case, another extension, or a typo. */
export function nearNames(wanted: string, names: readonly string[]): string[] {
  const target = wanted.toLowerCase()
  const allowed = Math.min(3, Math.ceil(target.length / 4))
  return names
    .map((name) => {
      const other = name.toLowerCase()
      if (other !== target && stemOf(other) === stemOf(target)) return { name, distance: 0.5 }
      const hopeless = Math.abs(other.length - target.length) > allowed
      return { name, distance: hopeless ? Infinity : editDistance(target, other) }
    })
    .filter(({ distance }) => distance <= allowed)
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MAX_NAMES)
    .map(({ name }) => name)
}

function stemOf(name: string): string {
  return name.replace(/(?<=.)\.[^.]*$/, '')
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index)
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1]
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + Number(a[i] !== b[j]), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1))
    }
    row = next
  }
  return row[b.length] ?? 0
}
