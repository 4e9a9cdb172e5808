import { lacksDisplay, npm, packageCommand, run } from './run.mjs'
import { setUp } from './setup/index.mjs'

setUp({ tests: true })
npm('run', '--silent', 'build')

const virtualDisplay = lacksDisplay
  ? ['xvfb-run', '--auto-servernum', '--server-args=-screen 0 1600x1000x24']
  : []
const suites = [
  [...packageCommand('vitest'), 'run'],
  [...virtualDisplay, ...packageCommand('@playwright/test', 'playwright'), 'test'],
]
for (const [command, ...args] of suites) run(command, args)
