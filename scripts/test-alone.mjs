import { npm, packageCommand, run } from './run.mjs'
import { setUp } from './setup/index.mjs'

setUp({ tests: true })
npm('run', '--silent', 'build')
const [node, playwright] = packageCommand('@playwright/test', 'playwright')
run(node, [playwright, 'test', '--config', 'tests/alone', ...process.argv.slice(2)])
