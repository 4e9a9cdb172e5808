import path from 'node:path'
import { keepVariables, searchPathOf, spellingOf, type Environment } from './variables'

/** Download settings are the user's. Any other `ELECTRON_` variable is about this app's own runtime. */
const FROM_ELECTRON =
  /^(ELECTRON_(?!(NIGHTLY_)?MIRROR|CUSTOM_|CACHE|BUILDER_|GET_|SKIP_|OZONE_)\w+|CHROME_DESKTOP|CHROME_CRASHPAD_PIPE_NAME|ORIGINAL_XDG_CURRENT_DESKTOP|__CFBundleIdentifier)$/
const FROM_ELECTRON_VITE =
  /^(NODE_ENV|NODE_ENV_ELECTRON_VITE|VITE_USER_NODE_ENV|NO_SANDBOX|REMOTE_DEBUGGING_PORT|V8_INSPECTOR(_BRK)?_PORT)$/
const FROM_NPM = /^(npm_(package_\w+|lifecycle_\w+|command|execpath|node_execpath)|INIT_CWD|NODE|COLOR)$/i

/** What npm works out for one run. The last is from this project's own `.npmrc`. */
const NPM_RUN_SETTINGS =
  /^npm_config_(local_prefix|global_prefix|npm_version|user_agent|node_gyp|argv|call|package|omit_lockfile_registry_resolved)$/i

/** The environment as it was before Electron, electron-vite and `npm start` added to it. */
export function withoutLaunchVariables(inherited: NodeJS.ProcessEnv): Environment {
  const all = keepVariables(inherited, () => true)
  const byVite = 'NODE_ENV_ELECTRON_VITE' in all
  const byNpm = spellingOf(all, 'npm_execpath') in all || spellingOf(all, 'npm_lifecycle_event') in all
  const defaults = npmDefaults(all)

  const environment = keepVariables(all, (name, value) => {
    if (FROM_ELECTRON.test(name) || (byVite && FROM_ELECTRON_VITE.test(name))) return false
    if (!byNpm) return true
    return !FROM_NPM.test(name) && !NPM_RUN_SETTINGS.test(name) && defaults[name] !== value
  })

  if (all.ORIGINAL_XDG_CURRENT_DESKTOP) environment.XDG_CURRENT_DESKTOP = all.ORIGINAL_XDG_CURRENT_DESKTOP
  if (byNpm) environment[spellingOf(all, 'PATH')] = withoutNpmFolders(all).join(path.delimiter)
  return environment
}

/**
 * npm exports these whether or not the user set them, so only the value tells. The defaults are not
 * harmless: they outrank a project's `.npmrc`, and nvm refuses to load while a prefix is set.
 */
function npmDefaults(environment: Environment): Environment {
  const windows = process.platform === 'win32'
  const home = environment.HOME ?? environment.USERPROFILE ?? ''
  const prefix = windows
    ? path.join(environment.APPDATA ?? '', 'npm')
    : path.dirname(path.dirname(environment.npm_node_execpath ?? ''))
  return {
    npm_config_prefix: prefix,
    npm_config_globalconfig: path.join(environment.npm_config_global_prefix ?? prefix, 'etc', 'npmrc'),
    npm_config_userconfig: path.join(home, '.npmrc'),
    npm_config_init_module: path.join(home, '.npm-init.js'),
    npm_config_cache: windows
      ? path.join(environment.LOCALAPPDATA ?? '', 'npm-cache')
      : path.join(home, '.npm'),
    npm_config_noproxy: '',
    npm_config_allow_scripts: '',
    // `npm start --silent` would otherwise hide the errors of every npm command.
    npm_config_loglevel: 'silent',
  }
}

/** npm puts the `.bin` of the package and of each folder above it first, then its own `node-gyp-bin`. */
function withoutNpmFolders(environment: Environment): string[] {
  const folders = searchPathOf(environment, path.delimiter)
  const last = folders.findLastIndex((folder) => folder.endsWith('node-gyp-bin'))
  const own = path.join(environment.npm_config_local_prefix ?? '', 'node_modules', '.bin')
  return folders.filter(
    (folder, index) =>
      folder !== own && !(index <= last && /(node_modules[\\/]\.bin|node-gyp-bin)$/.test(folder)),
  )
}
