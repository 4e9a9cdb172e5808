import { isRoot, npm, root, run } from './run.mjs'
import { requireWindow, setUp } from './setup/index.mjs'

const electron = setUp()
npm('run', '--silent', 'build')
requireWindow(electron)
// Chromium refuses to run its sandbox as root. A folder argument is relative to where npm was called.
run(electron, [root, ...(isRoot ? ['--no-sandbox'] : []), ...process.argv.slice(2)], {
  cwd: process.env.INIT_CWD ?? root,
})
