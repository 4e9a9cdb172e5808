const PROTOCOLS = new Set(['http:', 'https:', 'mailto:'])

/** The address as it would be opened, or `null` where it must not be. */
export function openableAddress(address: string | undefined): string | null {
  if (!address || !URL.canParse(address)) return null
  const url = new URL(address)
  return PROTOCOLS.has(url.protocol) ? url.href : null
}
