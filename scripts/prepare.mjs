import fs from 'node:fs'
import path from 'node:path'
import { npm, root } from './run.mjs'
import { installDependencies } from './setup/dependencies.mjs'
import { fetchLinuxParts } from './setup/linux-parts.mjs'

// npm runs this before it packs the checkout, and in its own clone when it installs from a git URL.

/**
 * `npm install --global GIT_URL` passes `--global` on to the install that prepares its clone. That one then
 * installs nothing, and links the final folder to a clone that is about to be deleted. The link is taken back
 * here. Because package.json bundles a dependency, npm unpacks nothing else into that folder until this is over.
 */
function unlinkClone() {
  const { _PACOTE_NO_PREPARE_: isClone, npm_config_global_prefix: prefix } = process.env
  if (!isClone || !prefix) return false
  const folder = path.join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules', 'coppice')
  if (!fs.existsSync(folder) || fs.realpathSync(folder) !== fs.realpathSync(root)) return false
  fs.unlinkSync(folder)
  fs.mkdirSync(folder)
  return true
}

// npm runs it once more before it packs the clone.
if (!unlinkClone()) {
  for (const name of Object.keys(process.env)) {
    if (/^npm_config_(global|location|dry_run)$/i.test(name)) delete process.env[name]
  }
  installDependencies()
  fetchLinuxParts()
  npm('run', '--silent', 'build')
}
