import { BlockList, isIP } from 'node:net'
import type { Environment } from '../../system/variables'

function blockListOf(ranges: string[]): BlockList {
  const list = new BlockList()
  for (const [address = '', bits] of ranges.map((range) => range.split('/'))) {
    list.addSubnet(address, Number(bits), isIP(address) === 6 ? 'ipv6' : 'ipv4')
  }
  return list
}

/** Link-local addresses, and the others at which clouds hand out a machine's credentials. */
const NEVER = blockListOf(['169.254.0.0/16', 'fe80::/10', 'fd00:ec2::254/128', '100.100.100.200/32'])
const THIS_MACHINE = blockListOf(['127.0.0.0/8', '::1/128', '0.0.0.0/8', '::/128'])

/** Whether an allowed `host` may lead to `address`. Only a name that says so may lead to this machine. */
export function mayLeadTo(host: string, address: string): boolean {
  const family = isIP(address) === 6 ? 'ipv6' : 'ipv4'
  if (NEVER.check(address, family)) return false
  return !THIS_MACHINE.check(address, family) || isIP(host) !== 0 || /(^|\.)localhost$/.test(host)
}

/** As rules spell it: lower case, with no brackets and no final dot. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, '')
}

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
