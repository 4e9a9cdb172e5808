const MAX_TITLE_CHARACTERS = 60

/** The start of the first message. It costs no request, and the user can rename the session. */
export function titleFrom(message: string): string {
  const line = message.trim().slice(0, 1000).replace(/\s+/g, ' ')
  const characters = Array.from(new Intl.Segmenter().segment(line), ({ segment }) => segment)
  if (characters.length <= MAX_TITLE_CHARACTERS) return line
  return `${characters.slice(0, MAX_TITLE_CHARACTERS).join('').trimEnd()}…`
}

/** "Title (2)", or the next number that is free. */
export function forkTitle(title: string, taken: readonly string[]): string {
  const stem = title.replace(/ \(\d+\)$/, '')
  let number = 2
  while (taken.includes(`${stem} (${number})`)) number++
  return `${stem} (${number})`
}
