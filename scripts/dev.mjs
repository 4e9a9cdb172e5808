import { isRoot, packageCommand, run } from './run.mjs'
import { requireDisplay, setUp } from './setup/index.mjs'

const electron = setUp()
requireDisplay()
const [node, electronVite] = packageCommand('electron-vite')
run(
  node,
  [electronVite, 'dev', '--watch', ...(isRoot ? ['--noSandbox'] : []), '--', ...process.argv.slice(2)],
  {
    env: { ...process.env, ELECTRON_EXEC_PATH: electron },
  },
)
