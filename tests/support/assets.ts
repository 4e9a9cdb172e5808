import { createRequire } from 'node:module'
import type { Plugin } from 'vite'

const SUFFIX = '.wasm?asset'
const PREFIX = '\0asset:'

/** Gives Vitest electron-vite's `?asset` imports of a package's WebAssembly. */
export function assets(): Plugin {
  return {
    name: 'assets',
    enforce: 'pre',
    resolveId: (id) => (id.endsWith(SUFFIX) ? PREFIX + id.slice(0, -SUFFIX.length) : null),
    load(id) {
      if (!id.startsWith(PREFIX)) return null
      const file = createRequire(import.meta.url).resolve(`${id.slice(PREFIX.length)}.wasm`)
      return `export default ${JSON.stringify(file)}`
    },
  }
}
