/** Controls, direction marks, and characters that are invisible or pass for a plain space. */
const HIDDEN = /((?![\n\t ])[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u

export interface Stretch {
  text: string
  /** `text` is then the character's code, such as `U+202E`. */
  hidden: boolean
}

export function revealHidden(text: string): Stretch[] {
  return text.split(HIDDEN).flatMap((piece, index): Stretch[] => {
    if (index % 2 === 0) return piece ? [{ text: piece, hidden: false }] : []
    const code = (piece.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')
    return [{ text: `U+${code}`, hidden: true }]
  })
}
