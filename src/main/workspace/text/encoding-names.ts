import iconv from 'iconv-lite'

/** Windows code pages get the names that ripgrep knows. iconv-lite would guess the byte order of the last two. */
const ALIASES = new Map([
  ['utf8', 'utf-8'],
  ['cp65001', 'utf-8'],
  ['cp932', 'shift_jis'],
  ['shiftjis', 'shift_jis'],
  ['cp936', 'gbk'],
  ['gb2312', 'gbk'],
  ['cp949', 'euc-kr'],
  ['euckr', 'euc-kr'],
  ['eucjp', 'euc-jp'],
  ['cp950', 'big5'],
  ['utf16le', 'utf-16le'],
  ['utf16be', 'utf-16be'],
  ['utf16', 'utf-16le'],
  ['utf32', 'utf-32le'],
])
/** iconv-lite knows these too, but they do not store one character after another. */
const NOT_CHARACTER_SETS = /^(base64|hex|.*utf7.*)$/

/** The usual name of an encoding, or `undefined` where there is no such encoding. */
export function findEncoding(written: string): string | undefined {
  const name = written.trim().toLowerCase()
  const letters = name.replace(/[^a-z\d]/g, '')
  const isKnown = /^[\w .:-]+$/.test(name) && !NOT_CHARACTER_SETS.test(letters) && iconv.encodingExists(name)
  return ALIASES.get(letters) ?? (isKnown ? name : undefined)
}

export function requireEncoding(written: string): string {
  const name = findEncoding(written)
  if (name) return name
  throw new Error(
    `${JSON.stringify(written)} is not a known encoding. Use a name such as utf-8, gbk, gb18030, big5, ` +
      'shift_jis, euc-kr, windows-1251, windows-1252 or utf-16le.',
  )
}

/** The name that browsers and ripgrep have for an encoding, if they have one. */
export function findWebEncoding(label: string): string | undefined {
  try {
    const { encoding } = new TextDecoder(label)
    // The standard reads both alike, and Node does not.
    return encoding === 'gbk' ? 'gb18030' : encoding
  } catch {
    return undefined
  }
}
