import { npm, packageCommand, run } from './run.mjs'
import { setUp } from './setup/index.mjs'

setUp({ tests: true })
npm('run', '--silent', 'build')

// Together, the two halves take longer than CI may.
const isSlow = process.argv.includes('--slow')
const suites = [
  [...packageCommand('vitest'), 'run', '--tags-filter', isSlow ? 'slow' : '!slow'],
  [...packageCommand('@playwright/test', 'playwright'), 'test', isSlow ? '--grep' : '--grep-invert', '@slow'],
]
for (const [command, ...args] of suites) run(command, args)
