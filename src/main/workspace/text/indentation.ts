const TAB_COLUMNS = 4

/** A line as the model quoted it, and as it is in the file. */
export interface LinePair {
  quoted: string
  actual: string
}

export function readIndent(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? ''
}

function countColumns(line: string): number {
  return readIndent(line).replaceAll('\t', ' '.repeat(TAB_COLUMNS)).length
}

function usesTabs(lines: readonly string[]): boolean {
  return (
    lines.filter((line) => line.startsWith('\t')).length > lines.filter((line) => /^ {2}/.test(line)).length
  )
}

/** The most frequent step between neighbouring lines. Steps of one are the stars of block comments. */
function detectIndentStep(lines: readonly string[]): number | undefined {
  const depths = lines.filter((line) => line.trim() !== '').map(countColumns)
  const counts = new Map<number, number>()
  depths.forEach((depth, index) => {
    const step = Math.abs(depth - (depths[index - 1] ?? depth))
    if (step > 1) counts.set(step, (counts.get(step) ?? 0) + 1)
  })
  return [...counts].sort((a, b) => b[1] - a[1] || a[0] - b[0])[0]?.[0]
}

/** Whether both sides nest alike. Where indentation is syntax, another nesting is another block. */
export function nestsAlike(pairs: readonly LinePair[]): boolean {
  const sorted = pairs
    .map(({ quoted, actual }) => ({ quoted: countColumns(quoted), actual: countColumns(actual) }))
    .sort((a, b) => a.quoted - b.quoted)
  return sorted.every((pair, index) => {
    const previous = sorted[index - 1] ?? pair
    return Math.sign(pair.quoted - previous.quoted) === Math.sign(pair.actual - previous.actual)
  })
}

/**
 * Learns from the matched `pairs` how the model's indentation maps to the file's, and returns that
 * mapping for whole lines. `written` is the model's new text, and `around` is the file near the match.
 */
export function reindenter(
  pairs: readonly LinePair[],
  written: readonly string[],
  around: readonly string[],
): (line: string) => string {
  const anchors = pairs.toSorted((a, b) => countColumns(a.quoted) - countColumns(b.quoted))
  const [shallowest] = anchors
  const deepest = anchors.at(-1)
  if (!shallowest || !deepest) return (line) => line

  const quoted = pairs.map((pair) => pair.quoted)
  const fileTabs = usesTabs(countColumns(deepest.actual) > 0 ? pairs.map((pair) => pair.actual) : around)
  const quotedTabs = usesTabs(countColumns(deepest.quoted) > 0 ? quoted : written)
  const span = countColumns(deepest.quoted) - countColumns(shallowest.quoted)

  let scale = 1
  if (span > 1) scale = (countColumns(deepest.actual) - countColumns(shallowest.actual)) / span
  else if (fileTabs && !quotedTabs)
    scale = TAB_COLUMNS / (detectIndentStep([...quoted, ...written]) ?? TAB_COLUMNS)
  else if (quotedTabs && !fileTabs) scale = (detectIndentStep(around) ?? TAB_COLUMNS) / TAB_COLUMNS

  return (line) => {
    const alreadyRight = fileTabs && !quotedTabs && line.startsWith('\t')
    if (line.trim() === '' || alreadyRight) return line
    const content = line.slice(readIndent(line).length)
    const anchor = anchors.findLast((pair) => countColumns(pair.quoted) <= countColumns(line)) ?? shallowest
    const deeper = countColumns(line) - countColumns(anchor.quoted)
    if (deeper === 0 || deeper === 1) return readIndent(anchor.actual) + ' '.repeat(deeper) + content

    const columns = Math.max(0, countColumns(anchor.actual) + Math.round(deeper * scale))
    if (!fileTabs) return ' '.repeat(columns) + content
    return '\t'.repeat(Math.floor(columns / TAB_COLUMNS)) + ' '.repeat(columns % TAB_COLUMNS) + content
  }
}
