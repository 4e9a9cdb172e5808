import { execFileSync } from 'node:child_process'

/** A test that installs packages needs to reach the registry as this machine does. */
export function registryAccess(): Record<string, string | undefined> {
  const setting = (name: string) => execFileSync('npm', ['config', 'get', name], { encoding: 'utf8' }).trim()
  const network = Object.entries(process.env).filter(([name]) =>
    /^(NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name),
  )
  return { ...Object.fromEntries(network), npm_config_registry: setting('registry') }
}
