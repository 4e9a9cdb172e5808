import path from 'node:path'
import { pathToFileURL } from 'node:url'
import { webAddress } from '../web/download'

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
