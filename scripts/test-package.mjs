import { fail, isRoot, npm, outputOf, packageCommand, run } from './run.mjs'
import { setUp } from './setup/index.mjs'

if (process.platform !== 'linux' || !isRoot || !outputOf('apt-get', ['--version'])) {
  fail('This installs the .deb and adds a user for a while, so it needs root on Debian or Ubuntu.')
}
if (outputOf('dpkg-query', ['--status', 'coppice'])) {
  fail('Coppice is installed here, and the test would remove it. Remove it first, or use another machine.')
}

setUp({ tests: true, packages: true })
npm('run', '--silent', 'package')
const [node, playwright] = packageCommand('@playwright/test', 'playwright')
run(node, [playwright, 'test', '--config', 'tests/package', ...process.argv.slice(2)])
