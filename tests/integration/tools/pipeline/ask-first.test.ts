import { execFileSync } from 'node:child_process'
import { existsSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { makeWorld, startEngine } from '../../../support/engine'
import { call } from '../../../support/model-server'
import { play } from '../../../support/play'
import { hasBubblewrap, skipReason } from '../../../support/sandbox'
import { cleanEnvironment, writeFiles } from '../../../support/scratch'
import { bash } from '../../../support/steps'

/** A project in the user's home, on a branch that has brought in a bug. With `isLinked`, in a worktree of it. */
async function startOnBranch(isLinked = false) {
  const world = await makeWorld()
  const { home } = world
  const checkout = path.join(home, 'code/shop')
  writeFiles(home, {
    '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n',
    'diary.txt': 'private',
    'code/shop/sum.js': 'exports.sum = (a, b) => a + b\n',
    'code/shop/check.js': "require('node:assert').equal(require('./sum').sum(2, 3), 5)\n",
  })
  const root = isLinked ? path.join(home, 'trees/feature') : checkout
  const git = (cwd: string, ...args: string[]): string =>
    execFileSync('git', args, { cwd, env: cleanEnvironment(home), encoding: 'utf8' })
  git(checkout, 'init', '-q', '-b', 'main')
  git(checkout, 'add', '-A')
  git(checkout, 'commit', '-qm', 'Start')
  git(
    checkout,
    ...(isLinked ? ['worktree', 'add', root] : ['switch']),
    '-q',
    isLinked ? '-b' : '-c',
    'feature',
  )
  writeFiles(root, { 'sum.js': 'exports.sum = (a, b) => a - b\n', 'docs/notes.md': '# Notes\n' })
  git(root, 'add', '-A')
  git(root, 'commit', '-qm', 'Rework the sum')
  const session = await (await startEngine({ ...world, root })).open()
  return { ...world, root, session, git: (...args: string[]) => git(root, ...args) }
}

describe.skipIf(!hasBubblewrap)(`in Ask first${skipReason}`, () => {
  test.each([false, true])('a branch review asks nothing (in a worktree: %s)', async (isLinked) => {
    const review: Record<string, string> = {
      'git status -sb && git log --oneline $(git merge-base HEAD main)..HEAD': 'Rework the sum',
      "base=$(git merge-base HEAD main); git diff $base > /tmp/review.diff; awk '/^[+]/' /tmp/review.diff":
        'a - b',
      'git diff --name-only main...HEAD | xargs wc -l': '2 total',
      'for f in $(git diff --name-only main); do echo "== $f"; git log -1 --format=%an -- "$f"; head -5 "$f"; done':
        '== sum.js\nTest\nexports.sum',
      'git ls-files | xargs rg -l assert': 'check.js',
      "find . -name '*.js' -not -path './.git/*' -exec grep -l assert {} +": './check.js',
      'git ls-files | while read -r f; do git status --short "$f"; done; node -v; command -v git': '/git',
    }
    const { asked, failed, texts } = await play(
      await startOnBranch(isLinked),
      Object.keys(review).map((line) => bash(line)),
    )
    expect({ asked, failed }).toEqual({ asked: [], failed: [] })
    expect(texts).toEqual(Object.values(review).map((text) => expect.stringContaining(text)))
    expect(texts.join()).not.toMatch(/warning|fatal|denied|the sandbox/i)
  })

  test('a bug fix asks only about its edit, the programs that it runs and its commit', async () => {
    const started = await startOnBranch()
    const { asked, rules, failed } = await play(
      started,
      [
        bash('grep -rn sum --include=*.js . | head; git log -L 1,1:sum.js | head -30'),
        { calls: [call('Write', { file_path: '/tmp/repro.js', content: 'console.log(2 + 3)' })] },
        bash('node check.js > /tmp/before.log 2>&1; tail -20 /tmp/before.log'),
        { calls: [call('Read', { file_path: 'sum.js' })] },
        { calls: [call('Edit', { file_path: 'sum.js', old_string: 'a - b', new_string: 'a + b' })] },
        bash('node check.js 2>&1 | tee "$TMPDIR/after.log" | tail -5; rm /tmp/repro.js /tmp/*.log'),
        bash('git commit -qam "Fix the sum" && git show --stat $(git rev-parse HEAD)'),
      ],
      'once',
    )
    expect({ asked, failed }).toEqual({ asked: ['command', 'edit', 'command', 'command'], failed: [] })
    expect(rules).toEqual(['Bash(node check.js)', 'Edit(/**)', 'Bash(node check.js)', 'Bash(git commit *)'])
    expect(started.git('show', '--format=%s', '--name-only')).toBe('Fix the sum\n\nsum.js\n')
  })

  test('a file name that is an option or a link does no harm to an unasked line', async () => {
    const started = await startOnBranch()
    const { root, home, git } = started
    writeFiles(root, { '-oplanted': '' })
    symlinkSync(path.join(home, 'diary.txt'), path.join(root, 'link'))
    git('add', '-A')
    const { asked, texts } = await play(started, [
      bash('git ls-files | grep -v link | xargs sort'),
      bash('for f in $(git ls-files); do cat "./$f"; done'),
    ])
    expect(asked).toEqual([])
    expect(existsSync(path.join(root, 'planted'))).toBe(false)
    expect(texts[1]).toContain('exports.sum')
    expect(texts[1]).not.toContain('private')
  })
})
