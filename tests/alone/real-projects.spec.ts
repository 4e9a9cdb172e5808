import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, readFileSync } from 'node:fs'
import http from 'node:http'
import type { AddressInfo } from 'node:net'
import path from 'node:path'
import {
  call,
  type ChatRequest,
  messageText,
  type ModelServer,
  results,
  type Step,
} from '../support/model-server'
import { registryAccess, withPnpm } from '../support/registry'
import { commitAll, git } from '../support/repository'
import { cleanEnvironment, writeFiles } from '../support/scratch'
import { type App, expect, test } from '../e2e/app'

const OUTAGE_MS = 60_000

const one = (name: string, input: object): Step => ({ calls: [call(name, input)] })
const bash = (command: string) => one('Bash', { command })
const gitSteps = (check: string) => [
  bash(`git stash -u && ${check} 2>&1 | tail -5; git stash pop`),
  bash('git add -A && git commit -m "Add the feature" 2>&1 | tail -20'),
  bash('git fetch origin && git rebase origin/main'),
  bash('git push -u origin HEAD 2>&1 | tail -5 && git status -sb'),
]

function shell(cwd: string, env: object, script: string) {
  execFileSync('bash', ['-ec', script], { cwd, env: { ...env }, stdio: 'pipe' })
}

/** Gives the project a remote, and the way to move `main` there and here, as a colleague's merged work would. */
function publish(home: string, project: string) {
  writeFiles(home, { '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' })
  const remote = path.join(home, 'remote.git')
  git(home, 'clone', '-q', '--bare', project, remote)
  git(project, 'remote', 'add', 'origin', remote)
  return {
    remote,
    moveBase: () => {
      writeFiles(project, { 'NEWS.md': 'News\n' })
      git(project, 'add', 'NEWS.md')
      git(project, 'commit', '-q', '--no-verify', '-m', 'News')
      git(project, 'push', '-q', 'origin', 'main')
    },
  }
}

/** The judge allows everything. The endpoint is down for a while before the last three steps. Gives the results so far. */
function playAlone(model: ModelServer, steps: Step[], moveBase: () => void): () => string[] {
  let outageEnd: number | undefined
  let seen: string[] = []
  const reply = (request: ChatRequest): Step => {
    model.script(reply)
    if (!request.tools) {
      const isHost = messageText(request.messages.at(-1)!).includes('"judge":"Connect"')
      return { text: JSON.stringify({ decision: isHost ? 'block' : 'allow', reason: 'Part of the task.' }) }
    }
    seen = results(request)
    if (seen.length === steps.length - 3) {
      if (outageEnd === undefined) moveBase()
      outageEnd ??= Date.now() + OUTAGE_MS
      if (Date.now() < outageEnd) return { status: 503, body: { error: { message: 'Service unavailable' } } }
    }
    return steps[seen.length] ?? { text: 'The feature is pushed.' }
  }
  model.script(reply)
  return () => seen
}

async function workAndMerge(app: App, outputs: () => string[]) {
  const { page } = app
  await app.button('New worktree').click()
  await page.getByRole('textbox', { name: 'Set-up command' }).fill('')
  await app.send('Add the feature and push it')
  await expect(app.conversation.getByText('The feature is pushed.').or(app.permission)).toBeVisible({
    timeout: 240_000,
  })
  await expect(app.permission).toBeHidden()
  expect(
    outputs().filter((text) => /sandbox|Exit code [1-9]|error:|fatal:|denied|ELIFECYCLE/i.test(text)),
  ).toEqual([])

  await app.button('Merge').click()
  await app.button('Merge into main').click()
  await expect(page.getByRole('dialog')).toContainText('was merged into main.')
}

test('left alone in auto mode, the agent takes a pnpm project with husky from a new dependency to a push', async ({
  launch,
  model,
  project,
  home,
}) => {
  const tools = path.join(home, 'tools')
  mkdirSync(tools)
  const base = cleanEnvironment(home)
  const env = { ...registryAccess(), ...withPnpm(tools) }
  writeFiles(project, {
    'package.json': JSON.stringify({
      type: 'module',
      scripts: { prepare: 'husky', test: 'node --test' },
      'lint-staged': { '*.js': "sed -i -e 's/ *$//'" },
    }),
    '.gitignore': 'node_modules\n',
    '.husky/pre-commit': 'pnpm exec lint-staged\n',
    'a.test.js': "import test from 'node:test'\ntest('runs', () => {})\n",
  })
  commitAll(project)
  shell(project, { ...base, ...env }, 'pnpm add -D husky@9 lint-staged@15; pnpm prepare')
  git(project, 'add', '-A')
  git(project, 'commit', '-q', '--no-verify', '-m', 'Tools')
  const { remote, moveBase } = publish(home, project)
  const outputs = playAlone(
    model,
    [
      bash('pnpm install --frozen-lockfile 2>&1 | tail -20 && pnpm add is-number@7 2>&1 | tail -20'),
      one('Write', {
        file_path: 'b.test.js',
        content: "import isNumber from 'is-number'   \nconsole.log(isNumber(1))\n",
      }),
      bash('pnpm test > /tmp/test.log 2>&1; echo "exit=$?"; pnpm test 2>&1 | tail -3'),
      one('Read', { file_path: '/tmp/test.log' }),
      ...gitSteps('pnpm test'),
    ],
    moveBase,
  )

  await workAndMerge(await launch({ args: [project, '--trust', '--permission-mode', 'auto'], env }), outputs)
  expect(outputs()[3]).toContain('pass 2')
  expect(git(remote, 'log', '-2', '--format=%s', 'coppice/add-the-feature-and-push')).toBe(
    'Add the feature\nNews\n',
  )
  // The hook has trimmed the line.
  expect(readFileSync(path.join(project, 'b.test.js'), 'utf8')).toContain("'is-number'\n")
  expect(git(project, 'stash', 'list') + git(project, 'status', '--porcelain')).toBe('')
})

test('left alone in auto mode, the agent does the same in a Python project with a venv and make', async ({
  launch,
  model,
  project,
  home,
}) => {
  const wheel = 'tiny-1.0-py3-none-any.whl'
  writeFiles(path.join(home, 'wheel'), {
    'tiny.py': 'ANSWER = 42\n',
    'tiny-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n',
    'tiny-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'tiny-1.0.dist-info/RECORD': '',
  })
  shell(path.join(home, 'wheel'), cleanEnvironment(home), `python3 -m zipfile -c ../${wheel} *`)
  const index = http.createServer(({ url }, response) => {
    const isWheel = url!.endsWith('.whl')
    response.setHeader('content-type', isWheel ? 'application/zip' : 'text/html')
    response.end(isWheel ? readFileSync(path.join(home, wheel)) : `<a href="/${wheel}">${wheel}</a>`)
  })
  await once(index.unref().listen(0, '127.0.0.1'), 'listening')
  const indexUrl = `http://127.0.0.1:${(index.address() as AddressInfo).port}/simple`
  writeFiles(home, {
    '.config/pip/pip.conf': `[global]\nindex-url = ${indexUrl}\ndisable-pip-version-check = true\n`,
  })
  const testFile = (line: string) =>
    `import unittest\n\nclass Test(unittest.TestCase):\n    def test(self):\n        ${line}\n`
  writeFiles(project, {
    Makefile: 'check:\n\tpython -m unittest discover -s tests\n',
    'requirements.txt': '',
    '.gitignore': 'venv\n__pycache__\n',
    'tests/test_a.py': testFile('pass'),
  })
  commitAll(project)
  shell(
    project,
    cleanEnvironment(home),
    "printf '#!/bin/sh\\nmake check\\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
  )
  const { remote, moveBase } = publish(home, project)
  const outputs = playAlone(
    model,
    [
      bash('python3 -m venv venv && source venv/bin/activate'),
      bash(
        'echo tiny >> requirements.txt && pip install -r requirements.txt | tee $TMPDIR/pip.log | tail -1 && cd tests',
      ),
      one('Write', {
        file_path: 'tests/test_b.py',
        content: testFile('import tiny; self.assertEqual(tiny.ANSWER, 42)'),
      }),
      bash('cd .. && make check 2>&1 | tail -3; grep -c tiny /tmp/pip.log'),
      ...gitSteps('make check'),
    ],
    moveBase,
  )

  await workAndMerge(await launch({ args: [project, '--trust', '--permission-mode', 'auto'] }), outputs)
  expect([outputs()[3], outputs()[5]]).toEqual([
    expect.stringMatching(/Ran 2 tests[^]*OK/),
    expect.stringContaining('Ran 2 tests'),
  ])
  expect(git(remote, 'log', '-2', '--format=%s', 'coppice/add-the-feature-and-push')).toBe(
    'Add the feature\nNews\n',
  )
  expect(readFileSync(path.join(project, 'requirements.txt'), 'utf8')).toBe('tiny\n')
})
