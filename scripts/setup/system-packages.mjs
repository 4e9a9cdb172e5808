import { fail, isRoot, outputOf, run } from '../run.mjs'

export const TO_RUN = ['libgtk-3-0', 'libnss3', 'libasound2', 'libgbm1', 'libsecret-1-0']
export const SANDBOX = ['bubblewrap', 'socat']
const TO_TEST = [
  'git',
  'git-lfs',
  'gnupg',
  'openssh-client',
  'openssh-server',
  'iproute2',
  'make',
  'python3-venv',
  'openssl',
  'procps',
  'gnome-keyring',
  'dbus-x11',
  'fonts-noto-cjk',
  'chromium',
]
const TO_TEST_PACKAGES = ['desktop-file-utils', 'xdotool', 'zip']
const VIRTUAL_DISPLAY = ['xvfb', 'xauth']

/** Newer Debian and Ubuntu releases add `t64` to some library names. */
export const spellings = (name) => [`${name}t64`, name]

function isInstalled(name) {
  return spellings(name).some((spelling) =>
    outputOf('dpkg-query', ['--show', '--showformat=${db:Status-Status}\n', spelling])
      ?.split('\n')
      .includes('installed'),
  )
}

function availableName(name) {
  return spellings(name).find((spelling) => outputOf('apt-cache', ['show', spelling])) ?? name
}

export function installSystemPackages({ tests, packages, virtualDisplay }) {
  if (process.platform !== 'linux') return
  const needed = [
    ...TO_RUN,
    ...SANDBOX,
    ...(tests ? TO_TEST : []),
    ...(packages ? TO_TEST_PACKAGES : []),
    ...(virtualDisplay ? VIRTUAL_DISPLAY : []),
  ]
  if (!outputOf('apt-get', ['--version'])) {
    console.log(`This system has no apt. It needs its own equivalents of: ${needed.join(' ')}`)
    return
  }

  const missing = needed.filter((name) => !isInstalled(name))
  if (missing.length === 0) return
  if (!isRoot) {
    const command = `sudo apt-get update && sudo apt-get install -y ${missing.map(availableName).join(' ')}`
    fail(`Some system packages are missing. Install them, then try again:\n\n  ${command}\n`)
  }

  console.log(`Installing system packages: ${missing.join(' ')}`)
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' }
  run('apt-get', ['update', '-qq'], { env })
  run('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...missing.map(availableName)], { env })
}
