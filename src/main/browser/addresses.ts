import { isIP } from 'node:net'
import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { realpath } from 'node:fs/promises'
import { unescape } from 'node:querystring'
import { parseHost, classifyAddress } from '../system/network/addresses'
import { webAddress } from '../web/download'

const WEB_PROTOCOL = /^(http|ws)s?:$/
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
export function findLocalPort({ protocol, hostname, port }: URL): number | null {
  if (!WEB_PROTOCOL.test(protocol) || !LOOPBACK.includes(hostname)) return null
  return Number(port || (protocol.endsWith('s:') && protocol !== 'ws:' ? 443 : 80))
}

/** A page's WebSocket counts as part of its origin. */
export function toSite({ origin }: URL): string {
  return origin.replace(/^ws/, 'http')
}

/** Whether the URL is of a server on this machine. */
export function isHere(url: URL): boolean {
  const host = parseHost(url)
  const isLocal = isIP(host) ? classifyAddress(host) === 'this-machine' : /(^|\.)localhost$/.test(host)
  return isLocal && WEB_PROTOCOL.test(url.protocol)
}

/** Whether the URL is on another machine, so that the agent cannot have written the site. */
export function isElsewhere(url: URL): boolean {
  return WEB_PROTOCOL.test(url.protocol) && !isHere(url)
}

/** No page runs without package code, and a deny rule on it is only meant to save tokens. */
const PACKAGE_CODE = /[\\/]node_modules[\\/].*\.([cm]?js|css)$/

/** The files that a dev server on this machine may answer an address with, as spelled and as real paths. */
export async function servedFiles(url: URL, root: string): Promise<string[]> {
  if (isElsewhere(url)) return []
  const name = unescape(url.pathname).replace(/^\/+@(fs|id)\//, '/')
  const spelled = [
    path.resolve(root, `./${name}`),
    path.resolve(root, `./${name}.html`),
    path.resolve(root, 'public', `./${name}`),
    path.resolve(root, name.replace(/^[\\/]+/, '/').replace(/^\/(?=[a-z]:)/i, '')),
  ]
  // The server may run in a subfolder, so a file's name counts even where it is not found. A route's does not.
  const isFileName = path.basename(name).includes('.')
  const found = spelled.map(async (file) => {
    const real = await realpath(file).catch(() => null)
    return real ? [file, real] : isFileName && file === spelled[0] ? [file] : []
  })
  return (await Promise.all(found)).flat().filter((file) => !PACKAGE_CODE.test(file))
}
