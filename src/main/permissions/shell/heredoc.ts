import type { Span } from './words'

/**
 * Finds a here-document's body as bash would. `rest` runs from the last word of the opening line to where the
 * grammar ends the document. Gives `null` unless bash surely ends it there too.
 */
export function heredocBody(
  source: string,
  opening: string,
  stripsTabs: boolean,
  rest: Span,
): (Span & { isExpanded: boolean }) | null {
  const [, single, double, escaped, bare] =
    /^(?:'([\w .-]+)'|"([\w .-]+)"|\\(\w+)|([\w.-]+))$/.exec(opening) ?? []
  const delimiter = single ?? double ?? escaped ?? bare
  const [first = '', ...lines] = source.slice(rest.start, rest.end).split('\n')
  if (!delimiter || /[^ \t]/.test(first) || /[^\n]/.test(source.charAt(rest.end))) return null

  const stripped = stripsTabs ? lines.map((line) => line.replace(/^\t+/, '')) : lines
  // Within a substitution, a parenthesis after the delimiter ends the document too.
  const closing = stripped.findIndex(
    (line) => line === delimiter || (line.startsWith(delimiter) && line.includes(')')),
  )
  if (closing !== lines.length - 1 || stripped.at(-1) !== delimiter) return null
  // Joined lines could spell the delimiter.
  if (bare && lines.some((line) => line.endsWith('\\'))) return null
  const end = rest.end - (lines.at(-1)?.length ?? 0)
  return { start: rest.start + first.length + 1, end, isExpanded: bare !== undefined }
}
