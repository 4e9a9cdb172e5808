import { isIP } from 'node:net'
import { parseHost, classifyAddress } from '../system/network/addresses'

/** Throws, in words for the model, for anything but a plain web address. */
export function webAddress(text: string, base?: URL): URL {
  const spelled = base || /^[a-z][\w+.-]*:(?!\d)/i.test(text.trim()) ? text : `https://${text.trim()}`
  if (!URL.canParse(spelled, base?.href)) throw new Error(`${text} is not an address. Give a whole URL.`)
  const url = new URL(spelled, base)
  if (!/^https?:$/.test(url.protocol))
    throw new Error(`Only http and https addresses can be opened, not ${url.protocol}`)
  if (url.username || url.password) throw new Error('An address with a name or password in it is not opened.')
  if (isIP(parseHost(url))) checkAddress(parseHost(url), parseHost(url), true)
  return url
}

export function checkAddress(host: string, address: string, isNamed: boolean): void {
  const reach = classifyAddress(address)
  if (reach === 'link-local')
    throw new Error(`${host} is a link-local or cloud metadata address, which is never opened.`)
  if (reach === 'public' || isNamed) return
  throw new Error(
    `${host} is on this machine or a private network, so it was not fetched. The user can allow it with the rule WebFetch(domain:${host}).`,
  )
}
