const QUOTE = /['"‘’“”]/g

/** Keeps the length of the text, so positions stay valid. */
export function straightenQuotes(text: string): string {
  return text.replace(/[‘’]/g, "'").replace(/[“”]/g, '"')
}

/**
 * The model wrote `quoted` for the file's `actual` text, with other quote marks. Gives `written`, its
 * replacement, with the file's marks wherever the model left its own unchanged.
 */
export function restoreQuotes(quoted: string, actual: string, written: string): string {
  if (straightenQuotes(actual) === actual)
    return straightenQuotes(quoted) === quoted ? written : straightenQuotes(written)
  const marksIn = (text: string): string[] => text.match(QUOTE) ?? []
  const [old, real] = [marksIn(quoted), marksIn(actual)]
  const count = marksIn(written).length
  let head = 0
  while (head < quoted.length && quoted[head] === written[head]) head++
  let tail = 0
  while (tail < quoted.length - head && quoted.at(-1 - tail) === written.at(-1 - tail)) tail++

  let index = -1
  return written.replace(QUOTE, (mark, position: number) => {
    index++
    const fromEnd = position >= written.length - tail ? index + old.length - count : -1
    const source = count === old.length || position < head ? index : fromEnd
    return old[source] === mark ? (real[source] ?? mark) : mark
  })
}
