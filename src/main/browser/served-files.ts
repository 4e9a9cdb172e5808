import { realpath } from 'node:fs/promises'
import path from 'node:path'
import { unescape } from 'node:querystring'
import { isElsewhere } from './addresses'

/** No page runs without these, and a rule on them is there to save tokens. */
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
