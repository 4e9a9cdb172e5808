import { expect, test } from 'vitest'
import { decided, reasonsOf } from '../../support/permissions'

const sandbox = {}

test.each(["python3 - <<'EOF'\nprint(1)\nEOF", "node <<'EOF'\n1\nEOF", 'echo "select 1" | psql app'])(
  'the rule for an interpreter that reads its input is the whole line: %j',
  async (line) => {
    expect(await decided(line)).toMatchObject({ rules: [`Bash(${line})`] })
  },
)

test('auto mode sets aside an exact rule for an interpreter that reads its input', async () => {
  const setup = { mode: 'auto' as const, allow: ['Bash(python3 -)', 'Bash(python3 src/a.py)'] }
  expect((await decided('echo 1 | python3 -', setup)).verdict).toBe('judge')
  expect((await decided('python3 src/a.py', setup)).verdict).toBe('allow')
})

test.each([
  ['git stash', 'git stash clear'],
  ['git stash pop', 'git stash drop'],
  ['git switch main', 'git switch --discard-changes main'],
  ['git push', 'git push --force origin main'],
])('the rule for %j does not cover %j', async (line, worse) => {
  const decision = await decided(line)
  const allow = 'rules' in decision ? decision.rules : []
  expect([(await decided(line, { allow })).verdict, (await decided(worse, { allow })).verdict]).toEqual([
    'allow',
    'ask',
  ])
})

test.each([
  'npm run build',
  'cargo build',
  'git commit -m "Fix token refresh"',
  'node -e "console.log(process.env)"',
  'echo hi > $TMPDIR/x',
  'for i in 1 2; do echo $i > out$i.txt; done',
])('a Read deny is no obstacle to %j', async (line) => {
  const deny = ['Read(./build/**)', 'Read(**/*token*)', 'Read(**/*.env*)']
  expect((await decided(line, { allow: ['Bash'], deny, sandbox })).verdict).toBe('allow')
})

test('a write to an unknown path still asks where the sandbox would not uphold a rule', async () => {
  const line = 'echo hi > $F'
  expect((await decided(line, { allow: ['Bash'], deny: ['Edit(/dist/**)'], sandbox })).verdict).toBe('ask')
  expect((await decided(line, { allow: ['Bash'], deny: ['Read(.env)'] })).verdict).toBe('ask')
})

test.each([
  'git config core.hooksPath hooks',
  'git config --global user.name A',
  'git config --unset alias.a',
])('%j changes a protected setting, so it asks to run outside', async (line) => {
  expect(reasonsOf(await decided(line, { sandbox }))).toContain('needs-outside')
})

test.each([
  ['git add -A && git commit -m "Mend .claude" 2>/dev/null | tail -3', true],
  ['git switch other', true],
  ['git switch other && npm test', undefined],
  ['git stash show -p', undefined],
  ['git rebase -x "cat .env" main', undefined],
  ['git checkout other -- .claude/settings.json', undefined],
])('%j may rewrite tracked files that the sandbox guards: %s', async (line, onlyGit) => {
  const decision = await decided(line, { allow: ['Bash'], sandbox })
  expect('onlyGit' in decision ? decision.onlyGit : undefined).toBe(onlyGit)
})
