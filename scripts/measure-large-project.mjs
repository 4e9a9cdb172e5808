// Times commands and undo in a very large project, through the built command line. It is not part of CI.
import { execFile } from 'node:child_process'
import { existsSync, mkdirSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { parseArgs, promisify } from 'node:util'
import { runnerImport } from 'vite'
import manifest from '../package.json' with { type: 'json' }

const FILES_PER_FOLDER = 250

const { values } = parseArgs({ options: { files: { type: 'string', default: '500000' } } })
const count = Number(values.files)
if (!(count >= 1)) throw new Error('--files takes a number of at least 1.')

const { call, startModelServer } = (await runnerImport('./tests/support/model-server.ts')).module
const { cleanEnvironment, makeFolder, removeFolder } = (await runnerImport('./tests/support/scratch.ts'))
  .module
const [home, cwd, model] = [makeFolder(), makeFolder(), await startModelServer()]
const env = { ...cleanEnvironment(home), OPENAI_BASE_URL: model.url, OPENAI_MODEL: 'test-model' }
const coppice = (...args) => {
  const running = promisify(execFile)(path.resolve(manifest.bin.coppice), ['-p', ...args], { cwd, env })
  running.child.stdin.end()
  return running
}

let last = 0
function report(what) {
  console.log(`${what}: ${((performance.now() - last) / 1000).toFixed(1)} s`)
  last = performance.now()
}

const stepAfter = (what, step) => () => {
  report(what)
  return step
}
const bash = (command) => ({ calls: [call('Bash', { command })] })

try {
  for (let n = 0; n < count; n++) {
    const folder = path.join(cwd, String(Math.floor(n / FILES_PER_FOLDER)))
    if (n % FILES_PER_FOLDER === 0) mkdirSync(folder)
    writeFileSync(path.join(folder, `${n}.txt`), `file ${n}\n`)
  }
  writeFileSync(path.join(cwd, 'draft.txt'), 'the only copy')
  report(`Writing ${count} files`)

  model.script(
    stepAfter('Starting', bash('rm draft.txt')),
    stepAfter('The first command, with the first snapshot', bash('rm "$(echo 0/0.txt)"')),
    stepAfter('The second command', bash('sh -c "$(echo true)"')),
    stepAfter('The third command', { text: 'Done.' }),
  )
  await coppice('Go', '--permission-mode', 'bypassPermissions')
  report('Closing')
  console.log((await coppice('-c', '/undo')).stdout)
  report('Undo')
  if (!['draft.txt', '0/0.txt'].every((name) => existsSync(path.join(cwd, name))))
    throw new Error('A file is lost.')
} finally {
  await model.close()
  for (const folder of [home, cwd]) removeFolder(folder)
}
