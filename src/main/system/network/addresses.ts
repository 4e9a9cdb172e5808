import { BlockList, isIP } from 'node:net'

/** Whether an IP address is in one of these ranges, such as `10.0.0.0/8`. An invalid range matches nothing. */
export function isInRanges(address: string, ranges: readonly string[]): boolean {
  const family = (one: string): 'ipv4' | 'ipv6' => (isIP(one) === 6 ? 'ipv6' : 'ipv4')
  const list = new BlockList()
  for (const [, start = '', bits] of ranges.map((range) => /^(.+)\/(\d+)$/.exec(range) ?? [])) {
    if (isIP(start) && Number(bits) <= (isIP(start) === 6 ? 128 : 32))
      list.addSubnet(start, Number(bits), family(start))
  }
  return list.check(address, family(address))
}

/** Link-local addresses, and the others at which clouds hand out a machine's credentials. */
const NEVER = ['169.254.0.0/16', 'fe80::/10', 'fd00:ec2::254/128', '100.100.100.200/32']
const THIS_MACHINE = ['127.0.0.0/8', '::1/128', '0.0.0.0/8', '::/128']
const PRIVATE = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '100.64.0.0/10', 'fc00::/7']

/** An IPv4 address counts the same when it is written inside an IPv6 one. */
export function classifyAddress(address: string): 'link-local' | 'this-machine' | 'private' | 'public' {
  const plain = address.replace(/%.*/, '').replace(/^64:ff9b::/i, '::ffff:')
  if (isInRanges(plain, NEVER)) return 'link-local'
  if (isInRanges(plain, THIS_MACHINE)) return 'this-machine'
  return isInRanges(plain, PRIVATE) ? 'private' : 'public'
}

/** Whether an allowed `host` may lead to `address`. Only `localhost` and IP addresses may lead to this machine. */
export function mayLeadTo(host: string, address: string): boolean {
  const reach = classifyAddress(address)
  if (reach === 'link-local') return false
  return reach !== 'this-machine' || isIP(host) !== 0 || /(^|\.)localhost$/.test(host)
}

/** The host as rules spell it: lower case, with no brackets and no final dot. */
export function parseHost(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, '')
}
