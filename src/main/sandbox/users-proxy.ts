import { chooseProxy } from '../system/network/proxies'
import type { Environment } from '../system/shell/variables'

/** The user's own proxy, or `null` to go direct. A tunnel counts as HTTPS, whatever its port. */
export async function usersProxy(url: URL, isTunnel: boolean, environment: Environment): Promise<URL | null> {
  const target = `${isTunnel ? 'https' : 'http'}://${url.hostname.replace(/\.$/, '')}:${url.port || 80}`
  const proxy = await chooseProxy(new URL(target), environment)
  if (!proxy?.protocol.startsWith('socks')) return proxy
  throw new Error("the user's own proxy is not an HTTP proxy. Set HTTP_PROXY and HTTPS_PROXY to one")
}
