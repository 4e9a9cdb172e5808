import { isIP } from 'node:net'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { hostOf, reachOf } from '../system/network/addresses'
import { webAddress } from '../web/addresses'

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]']

/** An address as people and models write it: a URL, a host with a port, or an HTML file's path. */
export function pageAddress(typed: string, root: string): URL {
  const text = typed.trim()
  if (/^file:/i.test(text)) return new URL(text)
  const [, file = text, rest = ''] = /^(.*?\.[a-z]+)([?#].*)$/i.exec(text) ?? []
  const isFile =
    path.isAbsolute(file) ||
    /^\.\.?[\\/]/.test(file) ||
    /^([^.:/\\]+[\\/])*[^:/\\]+\.(html?|svg)$/i.test(file)
  if (isFile) return new URL(pathToFileURL(path.resolve(root, file)).href + rest)
  if (/^:?\d+$/.test(text)) return webAddress(`http://localhost:${text.replace(':', '')}`)
  return webAddress(/^(localhost|[\d.]+|\[[\d:a-f]+\])(:\d+)?([/?#]|$)/i.test(text) ? `http://${text}` : text)
}

/** The port, where the address is on this machine. */
export function localPortOf({ protocol, hostname, port }: URL): number | null {
  if (!/^(http|ws)s?:$/.test(protocol) || !LOOPBACK.includes(hostname)) return null
  return Number(port || (protocol.endsWith('s:') && protocol !== 'ws:' ? 443 : 80))
}

/** Whether it is a site on another machine, which the agent cannot have written. */
export function isElsewhere(url: URL): boolean {
  const host = hostOf(url)
  const isHere = isIP(host) ? reachOf(host) === 'this-machine' : /(^|\.)localhost$/.test(host)
  return /^(http|ws)s?:$/.test(url.protocol) && !isHere
}
