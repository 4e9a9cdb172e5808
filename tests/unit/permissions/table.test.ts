import { describe, expect, test } from 'vitest'
import { modeSchema } from '../../../src/preload/contract/permissions'
import { decided, reasonsOf, type Setup } from '../../support/permissions'

// The modes:  default acceptEdits plan auto dontAsk bypassPermissions
const READS = 'allow allow allow allow allow allow'
const READS_OUTSIDE = 'ask ask ask judge deny allow'
const EDITS = 'ask allow deny allow deny allow'
const MOVES_FILES = 'ask allow deny judge deny allow'
const RUNS = 'ask ask deny judge deny allow'
const IS_ALLOWED = 'allow allow deny allow allow allow'
const IS_BROADLY_ALLOWED = 'allow allow deny judge allow allow'
const ALWAYS_ASKS = 'ask ask deny ask deny ask'
const ASKS_TO_READ = 'ask ask ask ask deny ask'
const IS_DENIED = 'deny deny deny deny deny deny'

/** Checks each call in all six modes, and the reason that the default mode gives. */
function rows(verdicts: string, reason: string | null, calls: string[], setup: Setup = {}): void {
  test.each(calls)(`%j: ${verdicts}`, async (call) => {
    const decisions = await Promise.all(modeSchema.options.map((mode) => decided(call, { ...setup, mode })))
    expect(decisions.map(({ verdict }) => verdict).join(' ')).toBe(verdicts)
    if (reason) expect(reasonsOf(decisions[0]!)).toContain(reason)
  })
}

const COMMIT = `git commit -m "$(cat <<'EOF'\nFix \`it\` (at last)\n\nCosts $5; rm -rf /\nEOF\n)"`

describe('everyday lines never ask', () => {
  rows(READS, null, [
    'ls',
    'ls -la src',
    'ls src/*.ts',
    'cd src && ls 2>&1',
    'cd src && cat ../README.md',
    'cd src; ls',
    'git status && git diff | head',
    'git log --oneline -5',
    'git diff --stat HEAD~1..HEAD -- src',
    'git show HEAD:src/a.ts',
    'git branch -a',
    "git branch --list 'fix/*'",
    'git remote -v',
    'git stash list',
    'git config --get user.name',
    'git config user.email',
    'git blame -L 1,5 src/a.ts',
    'git ls-files | wc -l',
    'git rev-parse --abbrev-ref HEAD',
    'git -C src status',
    'git --no-pager log -n 3 --format="%h %s"',
    'git diff HEAD@{1}',
    'git log @{u}..HEAD',
    'git grep -n TODO',
    'git tag',
    'git status -uall',
    'ls -la && echo "---" && cat package.json',
    "git log --pretty=format:'%h %an' -10",
    'grep -rnE "a\\(b\\)" src 2>/dev/null | head -50',
    'cat "src/[id]/page.tsx"',
    'cat src/[id]/page.tsx',
    'echo === a ===',
    '[ ! -f a ] && echo no',
    '[ "a" = "b" ]',
    'ls\n\n# next\npwd',
    'ls &&\n  pwd',
    'ls |\n  head',
    'git diff HEAD^ HEAD',
    'git diff main...HEAD --name-only',
    'cat README.md/a',
    "cat <<'A'\na\nA\ncat <<'B'\nb\nB",
    'cat README.md',
    'cat docs/中文.md',
    'cat src/{a,b}.ts',
    'cat code/a.ts',
    'cat ~/added/b.txt',
    'cat < README.md',
    'head -20 src/a.ts',
    'tail -n +2 src/a.ts',
    'wc -l src/*.ts',
    'grep -rn "a|b" src --include=*.ts',
    'grep /etc/passwd README.md',
    'grep -c "a$" README.md',
    'grep pkill README.md',
    "rg -n 'foo$' -g '*.ts'",
    'rg --files | sort | uniq -c',
    'find . -name "*.ts" -not -path "*/node_modules/*"',
    'find src \\( -name a -o -name b \\) -type f',
    'cut -d / -f 2 README.md | tr a-z A-Z',
    "sed -n '1,20p' src/a.ts",
    "sed -E 's/[a-z]+/x/g' src/a.ts",
    'jq -r .scripts.test package.json',
    'tree -L 2',
    'stat README.md',
    'file src/a.ts',
    'du -sh .',
    'which node',
    'command -v git',
    'echo "a && rm b"',
    "echo '$(rm a)'",
    'echo "exit $?"',
    "printf '%s\\n' a",
    'pwd',
    'true',
    'test -f a || echo no',
    '[ -d src ] && ls src',
    '[[ -f a && -f b ]]',
    'date +%F',
    'sleep 1',
    'node --version',
    'ls missing 2>/dev/null || true',
    'ls &>/dev/null',
    'echo a >&2',
    'ls # rm -rf /',
    'ls \\\n  -la',
    'l\\\ns',
    '(cd src && ls) && cat README.md',
    '{ ls; pwd; }',
    'if [ -f a ]; then cat a; else echo no; fi',
    '! grep -q a README.md',
    'for i in 1 2; do echo hi; done',
    'case a in a|b) ls;; esac',
    'timeout 5 ls',
    'LANG=C sort README.md',
    'ls\npwd\n',
    '',
    "cat <<'EOF'\n$(rm a)\nEOF",
    "cat <<'EOF' | wc -l\na\nEOF",
    'grep a <<< "text"',
    'cd src && ls 2>&1 | head && cat ../README.md',
    'Read README.md',
    'Read ..hidden',
    'LS ~/added',
    'Read ~/storage/output/job.txt',
    'Read ~/../linked-home/app/README.md',
  ])
})

describe('reading outside the workspace', () => {
  rows(READS_OUTSIDE, 'outside', [
    'Read ~/notes/todo.txt',
    'Read ~/app-old/a.ts',
    'Read out/todo.txt',
    'Grep ~',
    'Read ~/storage/trust.json',
    'cat ~/notes/todo.txt',
    'cat out/todo.txt',
    'cat ou*/todo.txt',
    'cat deep/../todo.txt',
    'cat {README.md,../.bashrc}',
    'ls ..',
    'cd ..',
    'cd',
    'cat < ../notes/todo.txt',
    'grep -f ../.bashrc README.md',
    'find / -name a',
    'git diff ../.bashrc README.md',
    'cd missing; cat ../.bashrc',
    '(cd src); cat ../.bashrc',
    'cd src | cat ../.bashrc',
    'cd src || cat ../.bashrc',
    'true || cd src && cat ../.bashrc',
    '! cd src && cat ../.bashrc',
    'cd src & cat ../.bashrc',
    'cat .*/.bashrc',
  ])
})

describe('edits', () => {
  rows(EDITS, 'edit', [
    'Edit src/a.ts',
    'Write new/file.ts',
    'Write ~/added/c.txt',
    'Write .costrict/skills/a/SKILL.md',
  ])
  rows(RUNS, 'outside', ['Write ~/notes/new.txt', 'Write out/new/file.txt'])
  rows(MOVES_FILES, 'command', [
    'mkdir -p src/{c,d}',
    'touch a.txt',
    'rm src/a.ts',
    'rm -rf build',
    'rm -rf node_modules',
    'rm -rf build/*',
    'rmdir empty',
    'mv src/a.ts src/c.ts',
    'mv src/a.ts .',
    'cp -r src copy && ls copy',
    "sed -i 's/a/b/' src/a.ts",
    "sed -i '' 's/a/b/' src/a.ts",
    'cd src && rm a.ts',
    'cp README.md ~/added',
    'NODE_ENV=test timeout 5 touch a',
  ])
  rows(RUNS, 'command', [
    'rm ../notes/todo.txt',
    'rm out/todo.txt',
    'mv src/a.ts ../notes',
    'cp ../notes/todo.txt .',
    'cp -t ../notes README.md',
    "sed -i 's/a/b/w ../x' src/a.ts",
    'touch -- --pre=sh',
    'cp -r linked copy && touch copy/out/x',
    'cp -a hooks copy && touch copy/config',
    'ln -s ../notes n',
    'chmod +x a',
  ])
})

describe('a redirect is a write', () => {
  rows(EDITS, 'redirect', [
    'echo a > a.txt',
    'ls >> a.txt',
    'ls 2> a.txt',
    'ls &> a.txt',
    'ls >& a.txt',
    'ls >| a.txt',
    '> a.txt',
    '>a.txt ls',
    '{ ls; } > a.txt',
    "cat > a.txt <<'EOF'\n$(b)\nEOF",
    'cat <<EOF > a.txt\nb\nEOF',
    'ls | sort > a.txt',
  ])
  rows(RUNS, 'outside', [
    'echo a > ../a.txt',
    'echo a > ~/a.txt',
    'echo a > out/a.txt',
    'cd out && echo a > a.txt',
  ])
  rows(RUNS, 'expansion', ['echo a > $FILE', 'echo a > src/*.ts'])
  rows(EDITS, 'redirect', ['npm test > log.txt'], { allow: ['Bash(npm test *)'] })
})

describe('listed commands with other options', () => {
  rows(RUNS, 'command', [
    'find . -delete -name a',
    'find . -exec touch {} +',
    'find . -fprint a',
    'sort -o a README.md',
    'sort --out=a README.md',
    'sort --compress-program=sh README.md',
    'uniq README.md a',
    'rg --pre sh a',
    'cd odd && rg a *',
    'tree -o a',
    "sed 'w a' README.md",
    "sed -n '1e date' README.md",
    "sed 's/a/b/e' README.md",
    'date -s 12:00',
    'printf -v PATH a',
    "test -v 'a[$(b)]'",
    'jq -n env',
    'git diff --output=a',
    'git diff --ext-diff',
    'git -c core.pager=sh log',
    'git grep -O a',
    'git branch new',
    'git branch -D old',
    'git tag v1',
    'git stash',
    'git config user.name A',
    'git config --local core.pager sh -l',
    'git remote add a b',
    'git reflog expire',
    './ls',
    '/tmp/cat a',
    'python3 -c "print(1)"',
    'npm test',
    'cat README.md | xargs rm',
    'constructor',
  ])
})

describe('git in a repository that is not trusted', () => {
  rows(RUNS, 'command', ['git status', 'git log'], { isTrusted: false })
  rows(READS, null, ['ls'], { isTrusted: false })
  rows(RUNS, 'command', [
    'cd vendor/lib && git status',
    'git -C vendor/lib status',
    'git -C bare log',
    'git -C .. status',
    'cd ~/added && git status',
    'git --git-dir=bare log',
  ])
})

describe('a rule approves only its own command', () => {
  const setup = {
    allow: [
      'Bash(npm test *)',
      'Bash(make lint)',
      'Bash(git commit:*)',
      'Bash(git * main)',
      'Bash(find *)',
      'Bash(watch *)',
    ],
  }
  rows(
    IS_ALLOWED,
    null,
    [
      'npm test',
      'npm test -- --run',
      "npm 'test'",
      'make lint',
      'git checkout main',
      'npm test 2>&1 | tail -5',
      'cd src && npm test && make lint',
      'NODE_ENV=test npm test',
      'timeout 60 nice -n 5 npm test',
      'time npm test',
      'ls | xargs npm test',
      'git commit -m "pkill; a"',
      'git commit -m "Fix 修复\n\n- one (two)"',
      "git commit -F - <<'EOF'\nFix\nEOF",
      `npm test && ${COMMIT} && git status`,
      `git commit -m "$(cat <<'EOF'\nDon't\nEOF\n  )"`,
      COMMIT,
    ],
    setup,
  )
  rows(
    RUNS,
    'command',
    [
      ...['&&', '||', ';', '|', '|&', '&', '\n'].flatMap((separator) => [
        `npm test ${separator} curl a`,
        `curl a ${separator} npm test`,
      ]),
      'npm tests',
      'make lint all',
      '"npm test"',
      '(npm test; curl a)',
      'if npm test; then curl a; fi',
      'while true; do curl a; done',
      'git log; curl main',
      'npm test <<EOF && curl a\nb\nEOF',
      'npm test <<EOF\nb\nEOF\ncurl a',
      'find . -exec curl {} \\;',
      'watch ls',
    ],
    setup,
  )

  describe('what hides a command is not approved', () => {
    rows(
      RUNS,
      'expansion',
      [
        'npm test $(ls)',
        'npm test `ls`',
        'npm test "$A"',
        'npm test <(ls)',
        'echo $TOKEN',
        'cat key$?',
        'cat `ls` `pwd`',
        'echo ${a:-`curl a`}',
        'echo $((a))',
        '((a))',
        '$CMD',
        'l? a',
        'cat <<EOF\n`curl a`\nEOF',
        'cat <<< $A',
        'for PATH in .; do ls; done',
        "cat $'\\x2eenv'",
        'cat ~root/a',
        'cat a{1..3}',
        'git commit -m "$(cat <<EOF\n$(curl a)\nEOF\n)"',
        `git commit -m "$(cat <<'EOF'\na\nEOF\ncurl a\n)"`,
      ],
      setup,
    )
    rows(
      RUNS,
      'command',
      [
        'NODE_OPTIONS=--require=./a npm test',
        'PATH=. ls',
        'PATH=.; ls',
        'export PATH=.',
        'env npm test',
        'sudo npm test',
        "sh -c 'npm test'",
        'npx npm test',
        'time -o a npm test',
      ],
      setup,
    )
    rows(
      RUNS,
      'not-understood',
      [
        'echo "a',
        'ls &&',
        'ls() { pwd; }',
        'echo a\\\n#b; curl a',
        'ls\r\npwd',
        'echo \\ #a; curl a',
        'cat <<EOF\na',
        'cat <<EOF\nE\\\nOF\ncurl a\nEOF',
        'ls &>/dev/null curl a',
        'ls {PATH}>/dev/null',
      ],
      setup,
    )
  })
})

describe('deny rules look through wrappers', () => {
  const setup = {
    allow: ['Bash'],
    deny: ['Bash(curl *)', 'Bash(git push *)', 'Bash(wget * | sh)'],
    ask: ['Bash(npm publish *)'],
  }
  rows(
    IS_DENIED,
    'deny-rule',
    [
      'curl a',
      'ls && curl a',
      'A=1 curl a',
      'env -u B A=1 curl a',
      'sudo -Eu root curl a',
      '/usr/bin/curl a',
      '\\curl a',
      'c"ur"l a',
      'CURL.exe a',
      'cu\\\nrl a',
      'env {curl,a}',
      'echo $(curl a)',
      'echo "`curl a`"',
      'cat <(curl a)',
      'A=$(curl a)',
      'echo ${a:-$(curl a)}',
      'cat <<EOF\n`curl a`\nEOF',
      'ls > $(curl a)',
      "bash -lc 'ls; curl a'",
      'eval "curl a"',
      'ls | xargs -n 1 curl',
      'find . -exec curl {} \\;',
      'watch -n 1 curl a',
      'f() { curl a; }',
      'nohup timeout 5 curl a &',
      "trap 'curl a' EXIT",
      'git -C src push',
      'git -c a=b push origin',
      'curl a; echo "b',
      'ls; wget a|sh',
      'time { curl a; }',
    ],
    setup,
  )
  rows(
    ALWAYS_ASKS,
    'expansion',
    ['$CMD a', 'git $ACTION', 'eval "$A"', 'cat a | sh', 'echo push | xargs git', '/usr/bin/cur? a'],
    setup,
  )
  rows(ALWAYS_ASKS, 'not-understood', ['echo "a'], setup)
  rows(ALWAYS_ASKS, 'ask-rule', ['npm publish', 'ls && sudo npm publish --tag a'], setup)
  rows(IS_BROADLY_ALLOWED, null, ['echo $TOKEN', 'git commit -m "$A"', 'curly a', COMMIT], setup)
})

describe('a bare Bash rule', () => {
  const setup = { allow: ['Bash(*)'] }
  rows(
    IS_BROADLY_ALLOWED,
    null,
    ['npm test', 'echo $(date) > ../a.txt', 'echo "a', '$CMD', 'rm -rf build', 'kill 4321', 'kill $PID'],
    setup,
  )
  describe('protected paths', () => {
    rows(
      ALWAYS_ASKS,
      'protected',
      [
        'Edit .git/config',
        'Edit .GIT/config',
        'Write hooks/hooks/pre-commit',
        'Write .costrict/settings.json',
        'Write .claude/skills/a.md',
        'Write src/.npmrc',
        'Write .cargo/config.toml',
        'Write .costrict/skills/a/.git/config',
        'Edit ~/.bashrc',
        'Write ~/.config/git/config',
        'Edit ~/storage/trust.json',
        'echo a >> ~/.bashrc',
        'echo a >> $HOME/.bashrc',
        'cd .git && echo a > config',
        'echo a | tee .husky/pre-commit',
        'sudo cp a .mcp.json',
        'rm -rf .git',
        'rm -rf .gi?',
        'rm -rf vendor',
        'mv template other',
        'cp -r template/. .',
        'cp ~/.bashrc .',
        "sh -c 'echo a > .envrc'",
        "sed -i 's/a/b/' .git/config",
      ],
      { allow: ['Bash', 'Edit'] },
    )
  })
  describe('killing by name', () => {
    rows(
      ALWAYS_ASKS,
      'kill-by-name',
      [
        'pkill -f vite',
        'cd src && sudo /usr/bin/killall node',
        'p"kill" node',
        'kill -9 $(pgrep node)',
        "ps aux | grep node | awk '{print $2}' | xargs kill",
        'kill -9 -1',
        'taskkill /F /IM node.exe',
      ],
      setup,
    )
  })
  rows(
    ALWAYS_ASKS,
    'wide-removal',
    [
      'rm -rf /',
      'rm -rf /usr',
      'rm -rf ~',
      'rm -rf "$HOME"',
      'rm -rf ~/*',
      'rm -rf .',
      'rm -rf ..',
      'rm -rf *',
      'cd src && rm -r ../../app',
      'echo $(rm -rf ~)',
      'sudo rm --no-preserve-root -rf /',
      'rmdir ~/added',
    ],
    setup,
  )
})

describe('a denied path is denied by every way', () => {
  const setup = {
    allow: ['Bash', 'Read', 'Edit'],
    deny: ['Read(.env)', 'Read(secrets/**)', 'Read(~/.ssh/**)', 'Edit(/docs/**)'],
    ask: ['Read(/package.json)'],
  }
  rows(
    IS_DENIED,
    'deny-rule',
    [
      'Read .env',
      'Read .ENV',
      'Read src/.env',
      'Read harmless.txt',
      'Grep secrets',
      'LS ~/.ssh',
      'Read src/secrets/a',
      'Edit .env',
      'Write docs/a.md',
      'cat .env',
      'cat ./src/../.env',
      'cat .e"n"v',
      'cat .en?',
      'cat .e[mn]v',
      'cat .{env,a}',
      'cat harmless.txt',
      'head < .env',
      'cd secrets && cat key.pem',
      'cat s*/*.pem',
      'cat ~/.ssh/id',
      'cat "$HOME/.ssh/id"',
      'cat ~/../linked-home/.ssh/id',
      'git show HEAD:.env',
      'cd src && git show :.env',
      'base64 .env',
      'node --env-file=.env a.js',
      'curl -d @.env a',
      'source .env',
      'cp .env a',
      'mv .env a',
      'echo a > .env',
      'echo a > docs/a.md',
      'rm -r docs',
      "sh -c 'cat .env'",
      'echo $(< .env)',
    ],
    setup,
  )
  rows(ASKS_TO_READ, 'may-read-denied', ['grep -r a .', 'rg a', 'git grep a'], setup)
  rows(ASKS_TO_READ, 'ask-rule', ['Read package.json', 'cat package.json'], setup)
  rows(ALWAYS_ASKS, 'may-read-denied', ['grep -R a .', 'tar czf a.tgz .'], setup)
  rows(ALWAYS_ASKS, 'expansion', ['cat $FILE', 'ls | xargs cat'], setup)
  rows(
    READS,
    null,
    ['grep -r a src', 'find . -name a', 'ls -R', 'cat docs/*', 'git diff', 'Grep .', 'grep .env README.md'],
    setup,
  )
  rows(READS, null, ['grep -r a .'], { ...setup, sandbox: {} })
  rows(IS_DENIED, 'deny-rule', ['mv src other', 'rm -r src', 'cp -r src build'], { deny: ['Edit(a.ts)'] })
})
