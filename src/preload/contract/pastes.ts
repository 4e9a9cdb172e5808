// A long paste is stored as a blob, and a tag in the message's text stands for it. So it goes wherever that text
// goes: into a draft, the queue, a goal, a fork and the log.

export interface Paste {
  blob: string
  lines: number
}

const LONG_PASTE = { lines: 300, characters: 16_000 }
const TAG = /\n?<pasted-text id="([0-9a-f]{64})" lines="(\d{1,9})"\/>/g

export function countLines(text: string): number {
  return text.replace(/\n$/, '').split('\n').length
}

export function isLongPaste(text: string): boolean {
  return text.length > LONG_PASTE.characters || countLines(text) > LONG_PASTE.lines
}

export function formatPasteTag({ blob, lines }: Paste): string {
  return `<pasted-text id="${blob}" lines="${lines}"/>`
}

export function joinPastes(text: string, pastes: readonly Paste[]): string {
  return [text, ...pastes.map(formatPasteTag)].join('\n')
}

/** The typed text, and each paste once. */
export function splitPastes(message: string): { text: string; pastes: Paste[] } {
  const pastes = new Map<string, Paste>()
  const text = message.replace(TAG, (_, blob: string, lines: string) => {
    pastes.set(blob, { blob, lines: Number(lines) })
    return ''
  })
  return { text, pastes: [...pastes.values()] }
}

/** For a title or an export, where a paste cannot be opened. */
export function describePastes(message: string): string {
  return message.replace(TAG, '\n[Pasted text, $2 lines]').replace(/^\n(?=\[Pasted)/, '')
}
