import { npm, packageCommand, run } from './run.mjs'
import { setUp } from './setup/index.mjs'

setUp({ tests: true })
npm('run', '--silent', 'build')

const suites = [
  [...packageCommand('vitest'), 'run'],
  [...packageCommand('@playwright/test', 'playwright'), 'test'],
]
for (const [command, ...args] of suites) run(command, args)
