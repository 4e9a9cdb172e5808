import { execFileSync } from 'node:child_process'
import { cleanEnvironment } from './scratch'

export function git(folder: string, ...args: string[]): string {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com']
  const env = { ...cleanEnvironment(folder), GIT_CONFIG_NOSYSTEM: '1' }
  return execFileSync('git', [...identity, ...args], { cwd: folder, env, encoding: 'utf8', stdio: 'pipe' })
}

/** Makes the folder a repository on `main`, with all that it holds in one commit. */
export function commitAll(folder: string, message = 'Start'): void {
  git(folder, 'init', '-q', '-b', 'main')
  git(folder, 'add', '-A')
  git(folder, 'commit', '-q', '--allow-empty', '-m', message)
}

/** A small package whose one test fails until `a - b` becomes `a + b`. */
export const FAILING_PROJECT = {
  'package.json': JSON.stringify({ name: 'sums', type: 'module', scripts: { test: 'node --test' } }),
  'src/add.js': 'export function add(a, b) {\n  return a - b\n}\n',
  'add.test.js': [
    "import assert from 'node:assert'",
    "import test from 'node:test'",
    "import { add } from './src/add.js'",
    '',
    "test('adds', () => assert.equal(add(2, 3), 5))",
    '',
  ].join('\n'),
}
