import { stripFences } from './fenced'
import { describePastes, splitPastes } from './pastes'

const MAX_AUTOMATIC_CHARACTERS = 60
const IMAGE_TITLE = 'Image'

/** The start of the first message. It costs no request, and the user can rename the session. */
export function titleFrom(message: string): string {
  // A message may be pictures alone, and an empty title marks an unused session.
  const words = stripFences(splitPastes(message).text).trim() || describePastes(message).trim()
  const line = (words || IMAGE_TITLE).slice(0, 1000).replace(/\s+/g, ' ')
  const characters = Array.from(new Intl.Segmenter().segment(line), ({ segment }) => segment)
  if (characters.length <= MAX_AUTOMATIC_CHARACTERS) return line
  return `${characters.slice(0, MAX_AUTOMATIC_CHARACTERS).join('').trimEnd()}…`
}

/** "Title (2)", or the next number that is free. */
export function forkTitle(title: string, taken: readonly string[]): string {
  const stem = title.replace(/ \(\d+\)$/, '')
  let number = 2
  while (taken.includes(`${stem} (${number})`)) number++
  return `${stem} (${number})`
}
