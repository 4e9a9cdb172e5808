import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import path from 'node:path'
import { cleanEnvironment } from './scratch'

/** A test that installs packages needs to reach the registry as this machine does. */
export function registryAccess(): Record<string, string | undefined> {
  const setting = (name: string) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim()
  const network = Object.entries(process.env).filter(([name]) =>
    /^(NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
  )
  return { ...Object.fromEntries(network), npm_config_registry: setting('registry') }
}

/** Links this checkout's pnpm into a folder, and gives a search path that starts there. */
export function withPnpm(folder: string): { PATH: string } {
  symlinkSync(
    path.resolve(import.meta.dirname, '../../node_modules/pnpm/bin/pnpm.cjs'),
    path.join(folder, 'pnpm'),
  )
  return { PATH: `${folder}${path.delimiter}${cleanEnvironment(folder).PATH}` }
}
