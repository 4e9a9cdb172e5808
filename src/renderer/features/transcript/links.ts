const PROTOCOLS = new Set(['http:', 'https:', 'mailto:'])

/** The address as it would be opened, or `null` where it must not be. */
export function openableAddress(address: string | undefined): string | null {
  if (!address || !URL.canParse(address)) return null
  const url = new URL(address)
  return PROTOCOLS.has(url.protocol) ? url.href : null
}

const MAX_CHARACTERS = 500
/** `:42`, `:42:7`, `:42-50` or `#L42-L50`. */
const PLACE = /(?::(\d{1,9})(?:[:-]\d+)?|#L(\d{1,9})(?:-L?\d+)?)$/
const NOT_IN_PATHS = /[\n<>|*?"`=;{}]|:(?![\\/])|:\/\//

export interface PathReference {
  path: string
  line?: number
}

/** What a piece of text would point to, if it could be a file's path. */
export function pathReference(text: string): PathReference | null {
  const [place = '', afterColon, afterHash] = PLACE.exec(text) ?? []
  const path = text.slice(0, text.length - place.length)
  const isLikely = place !== '' || /[\\/]|\.\w+$|file$/.test(path)
  if (!path || !isLikely || path.length > MAX_CHARACTERS || NOT_IN_PATHS.test(path)) return null
  return { path, line: Number(afterColon ?? afterHash) || undefined }
}
