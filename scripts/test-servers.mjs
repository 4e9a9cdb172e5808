// Runs the built command against real llama.cpp and Ollama. Arguments pick the rows whose name holds them.
import { spawnSync } from 'node:child_process'
import path from 'node:path'

const checkout = path.resolve(import.meta.dirname, '..')
const INSTALL = `Install each in a folder of its own, since their libraries clash, and put both bin folders on PATH:
  micromamba create -p LLAMA_FOLDER -c conda-forge 'llama.cpp=*=cpu*'
  micromamba create -p OLLAMA_FOLDER -c conda-forge 'ollama=*=cpu*'`

function fail(message) {
  console.error(message)
  process.exit(1)
}

function run(program, ...args) {
  const { status } = spawnSync(program, args, { cwd: checkout, stdio: 'inherit' })
  if (status !== 0) process.exit(status ?? 1)
}

if (process.platform !== 'linux') fail('This test needs Linux, to keep the servers off the network.')
const missing = ['llama-server', 'ollama'].filter(
  (program) => spawnSync('sh', ['-c', 'command -v "$0"', program]).status !== 0,
)
if (missing.length > 0) fail(`Not on PATH: ${missing.join(', ')}. ${INSTALL}`)

// Ollama contacts its maker when it starts, so everything runs where there is only loopback.
const ISOLATED = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh']
if (spawnSync('unshare', [...ISOLATED, 'true']).status !== 0)
  fail('No network namespace could be made. Install util-linux and iproute2, and allow user namespaces.')

run('npm', 'run', '--silent', 'build')
run('unshare', ...ISOLATED, process.execPath, 'tests/real-servers/run.mjs', ...process.argv.slice(2))
