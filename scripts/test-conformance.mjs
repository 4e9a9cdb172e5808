// Runs the client scenarios of MCP's conformance suite against the built engine. Arguments pick those whose name holds them.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import os from 'node:os'
import path from 'node:path'

const PACKAGE = '@modelcontextprotocol/conformance'
const VERSION = '0.1.16'
/** Optional extensions for programs that run without a user, which Coppice does not offer. */
const NOT_OFFERED = /^auth\/(client-credentials|cross-app-access)-/
/** The suite's servers listen on every interface, so everything runs where there is only loopback. */
const ISOLATED = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh']

const checkout = path.resolve(import.meta.dirname, '..')
const cache = process.env.XDG_CACHE_HOME || path.join(os.homedir(), '.cache')
const folder = path.join(cache, 'coppice', `mcp-conformance-${VERSION}`)
const suite = path.join(folder, 'node_modules', PACKAGE, 'dist', 'index.js')

function fail(message) {
  console.error(message)
  process.exit(1)
}

function runNpm(...args) {
  if (spawnSync('npm', args, { cwd: checkout, stdio: 'inherit' }).status !== 0) fail(`npm ${args[0]} failed.`)
}

/** The suite needs Node 22, and Electron holds a newer one. */
function runSuite(...args) {
  const electron = createRequire(import.meta.url)('electron')
  // Without this, the suite's parser takes the script's path for an argument of a packaged app.
  const asScript = 'data:text/javascript,process.defaultApp=true'
  const env = { PATH: process.env.PATH, ELECTRON_RUN_AS_NODE: '1' }
  return spawnSync('unshare', [...ISOLATED, electron, '--import', asScript, suite, ...args], {
    cwd: checkout,
    env,
    encoding: 'utf8',
  })
}

if (process.platform !== 'linux') fail('This test needs Linux, to keep the suite off the network.')
if (spawnSync('unshare', [...ISOLATED, 'true']).status !== 0)
  fail('No network namespace could be made. Install util-linux and iproute2, and allow user namespaces.')
if (!existsSync(suite))
  runNpm(
    'install',
    '--prefix',
    folder,
    '--ignore-scripts',
    '--no-audit',
    '--loglevel=error',
    `${PACKAGE}@${VERSION}`,
  )
runNpm('run', '--silent', 'build')

const listing = runSuite('list', '--client')
const wanted = process.argv.slice(2)
const scenarios = [...listing.stdout.matchAll(/^\s+- (\S+)/gm)]
  .map(([, name]) => name)
  .filter((name) => wanted.length === 0 || wanted.some((part) => name.includes(part)))
if (scenarios.length === 0) fail(`There is no such scenario.\n${listing.stdout}${listing.stderr}`)

let passed = 0
for (const scenario of scenarios) {
  const client = ['--command', 'node tests/conformance/client.mjs', '--timeout', '90000']
  const { status, stderr } = runSuite('client', ...client, '--scenario', scenario)
  const isExpected = NOT_OFFERED.test(scenario)
  console.log(
    `${status === 0 ? 'passed' : 'failed'}  ${scenario}${isExpected ? ' (an optional extension)' : ''}`,
  )
  if (status === 0) passed += 1
  else if (!isExpected) {
    console.error(stderr)
    process.exitCode = 1
  }
}
console.log(`\n${passed} of ${scenarios.length} scenarios of ${PACKAGE} ${VERSION} passed.`)
