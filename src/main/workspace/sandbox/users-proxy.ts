import type { Environment } from '../../system/variables'

/** The user's own proxy for this host, or `null` to go direct. Throws for one that is not HTTP. */
export function usersProxy(host: string, isTunnel: boolean, environment: Environment): URL | null {
  const valueOf = (name: string): string => environment[name] || environment[name.toUpperCase()] || ''
  const spelled = valueOf(isTunnel ? 'https_proxy' : 'http_proxy') || valueOf('all_proxy')
  const isExempt = valueOf('no_proxy')
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, '').replace(/^([^:]*):\d+$/, '$1'))
    .some((entry) => entry === '*' || entry === host || (entry !== '' && host.endsWith(`.${entry}`)))
  if (!spelled || isExempt || ['localhost', '127.0.0.1', '::1'].includes(host)) return null
  const address = spelled.includes('://') ? spelled : `http://${spelled}`
  if (!URL.canParse(address) || !/^https?:/i.test(address)) {
    throw new Error("the user's own proxy is not an HTTP proxy. Set HTTP_PROXY and HTTPS_PROXY to one")
  }
  return new URL(address)
}
