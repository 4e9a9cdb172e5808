import { isRoot, packageCommand, run } from './run.mjs'
import { requireWindow, setUp } from './setup/index.mjs'

const electron = setUp()
requireWindow(electron)
const [node, electronVite] = packageCommand('electron-vite')
run(
  node,
  [electronVite, 'dev', '--watch', ...(isRoot ? ['--noSandbox'] : []), '--', ...process.argv.slice(2)],
  {
    env: { ...process.env, ELECTRON_EXEC_PATH: electron },
  },
)
