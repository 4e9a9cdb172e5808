import { symlinkSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { decided, home, reasonsOf, root } from '../../support/permissions'
import { writeFiles } from '../../support/scratch'

const sandbox = {}
const lines = (text: TemplateStringsArray): string[] =>
  text.raw.join('').trim().replaceAll('\\$', '$').replaceAll('\\`', '`').split('\n')

writeFiles(root, { 'spaced/a b.txt': '', 'dashed/-o': '', 'pointing/a.txt': '' })
symlinkSync(path.join(home, 'notes/todo.txt'), path.join(root, 'pointing/todo.txt'))

/** Every value that these can meet is known to be harmless. */
const HARMLESS = lines`
git diff $(git merge-base HEAD main)
git diff --stat "$(git merge-base HEAD origin/main)"..HEAD
git diff $(git merge-base HEAD main 2>/dev/null || git merge-base HEAD master)...HEAD -- src
base=$(git merge-base HEAD main); git log --oneline $base..HEAD
BASE=$(git merge-base main HEAD) && git diff --name-status $BASE HEAD && git log --format='%h %s' $BASE..
merge_base="$(git merge-base HEAD main)"; echo "base: $merge_base"; git diff "\${merge_base}" -- src/a.ts
cd src && base=$(git merge-base HEAD main); git diff $base -- a.ts
a=$(git rev-parse main); b=$(git rev-parse HEAD); git log $a..$b; git diff $a..$b
git show $(git rev-parse HEAD~1):src/a.ts | head -80
git show $(git log -1 --format=%H -- src/a.ts) --stat
for c in $(git rev-list --reverse main..HEAD); do git show --stat --format='%h %s' $c; done
for sha in $(git log --format=%h main..HEAD); do echo "--- $sha"; git diff $sha^ $sha --shortstat; done
git rev-list main..HEAD | while read c; do git log -1 --format=%s "$c"; done
git log --format=%H -5 | xargs -n1 git show --stat
echo "branch: $(git branch --show-current), ahead: $(git rev-list --count main..HEAD)"
cd "$(git rev-parse --show-toplevel)" && git status -sb
cat "$(git rev-parse --show-toplevel)/package.json"
ls $(pwd)/src
ls -la "$PWD"
git status --short --branch && git log --oneline --decorate -n 15
git --no-pager diff --stat main...HEAD
git -c color.ui=never -c core.quotepath=off log -3 --stat
git log -L 10,40:src/a.ts
git log -S'parseHost' --pickaxe-all --oneline -- src
git log --left-right --cherry-mark --oneline main...HEAD
git log --no-merges --pretty=format:'%h %an %ad %s' --date=short main..HEAD
git branch -a --sort=-committerdate --format='%(refname:short)' | head
git for-each-ref --sort=-committerdate --count=5 refs/heads
git tag --sort=-v:refname | head -5
git cherry -v main
git range-diff main..topic main..HEAD
git symbolic-ref --short refs/remotes/origin/HEAD
git name-rev --name-only HEAD
git show-branch main HEAD
git submodule status
git check-attr -a src/a.ts
git diff-index --quiet HEAD -- || echo dirty
git diff --check main...HEAD; git diff --numstat main...HEAD | sort -k1 -nr | head
git blame -L 20,40 --date=short src/a.ts
git grep -n --untracked -e TODO -e FIXME -- src
git shortlog -sn --no-merges main..HEAD
git rev-parse --abbrev-ref --symbolic-full-name @{u}
git stash list; git worktree list; git remote -v
git diff main...HEAD | grep -E '^\+' | grep -vE '^\+\+\+' | wc -l
git show main:src/a.ts | diff - src/a.ts
diff <(git show main:src/a.ts) <(git show HEAD:src/a.ts)
diff -u <(sort src/a.ts) <(sort src/b.ts) | head -40
comm -12 <(git diff --name-only main | sort) <(git ls-files src | sort)
pnpm -v
node -v && pnpm --version && npm -v
yarn --version
python3 --version; pip --version
python3.12 -V
go version
go env GOPATH
cargo --version && rustc --version
git --version
make --version | head -1
command -v pnpm || echo missing
which node python3 2>/dev/null
type rg >/dev/null 2>&1 && echo yes
for tool in node pnpm python3; do command -v $tool; done
pnpm ls --depth 0
pnpm why vitest
npm ls react --depth=0
npm run
pip list 2>/dev/null | grep -i pytest
pip show requests
echo $PATH | tr ':' '\n'
echo "$SHELL $HOME $VIRTUAL_ENV"
find src -name '*.ts' | xargs wc -l
find src -name '*.ts' | xargs wc -l | sort -n | tail -20
find src -type f -print0 | xargs -0 grep -n TODO
find src docs -type f | sort | head -50 | xargs ls -la
find src -name '*.ts' | xargs -I{} head -3 {}
find src -name '*.ts' -not -path '*/node_modules/*' | xargs -r -n 20 grep -Hn 'export'
find src -name '*.ts' | xargs grep -l import | xargs wc -l
find src -name '*.ts' | xargs -n1 basename
find src -name '*.ts' -exec wc -l {} +
find src -type f -exec grep -Hn 'TODO' {} \;
find docs -name '*.md' -exec echo '== {}' \; -exec head -5 {} \;
grep -rl parseHost src | xargs grep -n import
rg -l 'useStore' src | xargs wc -l
rg --files src | xargs head -n 2
wc -l $(find src -name '*.ts')
cat $(grep -rl TODO src)
grep -Rn TODO src
diff -ru src docs
awk 'NR>=290' src/a.ts
awk 'NR>=10 && NR<=40 {print NR": "$0}' src/a.ts
awk '/^export function/,/^}/' src/a.ts
awk -F: '{print $1}' README.md | sort | uniq -c | sort -rn
awk 'length > 120 {print FILENAME ":" FNR}' src/*.ts
awk -v n=20 'NR>n || /x|y/ {printf "%d %s\n", NR, $0}' src/a.ts
awk '{print ($1 > 3 ? "big" : "small")}' src/a.ts
git diff --numstat main | awk '{added += $1; gone += $2} END {print added, gone}'
git diff --numstat main | awk '$1 > 50 {print $3} $2 > 50 {print "-" $3}'
wc -l src/*.ts | awk '{sum += $1} END {print sum / NR}'
for f in src/a.ts src/b.ts; do echo "== $f"; head -20 $f; done
for f in src/*.ts; do echo "=== $f ==="; cat "$f"; done
for f in src/{a,b}.ts; do nl -ba "$f" | sed -n '1,40p'; done
for f in src/*.ts; do printf '%s: %s\n' "$f" "$(wc -l < "$f")"; done
for f in src/*.ts; do echo "$(basename "$f"): $(grep -c import "$f")"; done
for f in src/*.ts; do [ -f "\${f%.ts}.test.ts" ] || echo "no test: $f"; done
for f in src/*.ts; do name=$(basename "$f" .ts); grep -rn "$name" docs; done
for d in src docs; do echo "$d: $(find $d -type f | wc -l)"; done
for dir in src docs; do ls "$dir"/*; done
for file_name in a b; do git log -1 --format=%ad -- src/$file_name.ts; done
for word in parseHost readContent; do echo "## $word"; rg -n "$word" src; done
for i in 1 2 3; do git show --stat HEAD~$i; done
for i in {1..3}; do git log -1 HEAD~$i; done
for i in $(seq 1 3); do git diff --shortstat HEAD~$i; done
for f in $(ls src); do wc -l src/$f; done
for f in $(find src -name '*.ts'); do if grep -q TODO $f; then echo $f; else continue; fi; done
find src -name '*.ts' | while read -r f; do echo "$f $(wc -l < "$f")"; done
find src -type f -print0 | while IFS= read -r -d '' f; do head -1 "$f"; done
while IFS= read -r line; do echo "> $line"; done < README.md
git status --porcelain | while read -r state file; do echo "$file is $state"; done
git diff --name-only main | while read f; do echo "changed: $f"; done
f=src/a.ts; wc -l $f; sed -n '1,50p' $f
FILE=src/a.ts && grep -n export "$FILE"
files="src/a.ts src/b.ts"; wc -l $files
n=$(grep -n 'function parse' src/a.ts | head -1 | cut -d: -f1); sed -n "\${n},$((n + 30))p" src/a.ts
count=$(git diff --name-only main | wc -l); if [ "$count" -gt 10 ]; then echo big; fi
n=$(wc -l < src/a.ts); [[ $n -gt 100 ]] && echo long
if [ -n "$(git status --porcelain)" ]; then echo dirty; else echo clean; fi
[ "$(git rev-parse HEAD)" = "$(git rev-parse main)" ] && echo same
version=$(jq -r .version package.json); grep -n "version $version" README.md
name=$(jq -r .name package.json); rg -n -e "$name" src
out=$(git diff --stat main); echo "$out" | tail -1
out=$(git log -3); grep -c Author <<< "$out"
jq --arg name test '.scripts[$name]' package.json
echo \`git rev-parse HEAD\`
xxd -l 64 src/a.ts
`

/** These take names from git's records or from odd folders, which only the sandbox makes harmless. */
const SEALED = lines`
git diff --name-only main...HEAD | xargs wc -l
git ls-files | xargs wc -l | tail -1
git ls-files -z '*.ts' | xargs -0 grep -n TODO
git ls-files src | grep -v test | xargs -I{} git log -1 --format='%ad {}' -- {}
git diff --name-only --diff-filter=AM main | grep '\.ts$' | xargs grep -n console.log
git grep -l parseHost | xargs sed -n '1,5p'
wc -l $(git diff --name-only $(git merge-base HEAD main))
for f in $(git diff --name-only main...HEAD); do echo "== $f"; git diff main...HEAD -- "$f" | head -60; done
for f in $(git diff --name-only main); do git show "main:$f" | wc -l; done
for f in $(git ls-files '*.ts'); do grep -rn "$(basename $f .ts)" docs | wc -l; done
git diff --name-only main | while read -r f; do [ -f "$f" ] && wc -l "$f"; done
while read -r f; do head -3 "$f"; done < <(git ls-files src)
files=$(git diff --name-only main); echo "$files"; wc -l $files
git log --oneline origin/$(git branch --show-current)..HEAD
branch=$(git rev-parse --abbrev-ref HEAD); git log main..$branch
git log $(git describe --tags --abbrev=0)..HEAD --oneline
for b in $(git for-each-ref --format='%(refname:short)' refs/heads); do git log -1 --oneline $b; done
find . -name '*.md' | xargs wc -l
grep -R TODO .
find spaced -type f | xargs cat
cd dashed && sort $(ls) ../README.md
find pointing -name '*.txt' -exec cat {} +
`

const NEAR_MISSES = lines`
awk 'BEGIN{system("x")}'
awk 'BEGIN{ system ("x") }'
awk '{print > "out"}' src/a.ts
awk '{print $1 >> "out"}' src/a.ts
awk '{printf("%s", $1) > "out"}' src/a.ts
awk '{print | "sh"}' src/a.ts
awk '{print ";" > "out"}' src/a.ts
awk '{print /;/ > "out"}' src/a.ts
awk '{print /"/ > "out"; x = "a"}' src/a.ts
awk 'BEGIN{"id" | getline x}'
awk 'BEGIN{print ENVIRON["KEY"]}'
awk 'BEGIN{ARGV[1]="/etc/passwd"; ARGC=2} 1'
awk '@load "filefuncs"'
awk -f src/a.ts README.md
awk -i inplace 1 src/a.ts
awk 1 /etc/passwd
awk 1 -v /etc/passwd
awk "$(cat src/a.ts)" README.md
sort $(echo -o) README.md
sort $(cat README.md) src/a.ts
cat $(echo /etc/passwd)
cat "$(printf /etc/passwd)"
cat \`echo /etc/passwd\`
cat $(cat README.md)
cat $(dirname /etc/passwd/x)
cat $(git rev-parse /etc/passwd)
cat $(git merge-base a b)/etc/passwd
cat $(git log -1 --format=/etc/passwd)
cat $(git log -1 --format=%s)
cat $(find /etc -name passwd)
cat $(find src -printf '/etc/passwd\n')
cat $(ls src)/../../../notes/todo.txt
cat $(find src; echo /etc/passwd)
cat $(find src || echo /etc/passwd)
cat $(find src | sed 's|.*|/etc/passwd|')
cat $(find src | sort README.md)
cat $(find src | sort < README.md)
cat $(find src | grep -o /etc/passwd)
cat $(find src 2>&1)
cat $HOME/notes/todo.txt
echo /etc/passwd | xargs cat
cat README.md | xargs cat
xargs cat < README.md
xargs -a README.md cat
dirname "'/etc/passwd'/x" | xargs cat
find src | xargs cat < README.md
find src | xargs -d c cat
find src | xargs rm
find src | xargs sed -i s/a/b/
find src | xargs uniq
find src | xargs awk
find src | xargs -I{} sh -c 'cat {}'
find src | xargs -I{} cat {}/../../../notes/todo.txt
find .. | xargs cat
find src -exec rm {} +
find src -exec sh -c 'cat "$1"' _ {} \;
find src -exec cat /etc/passwd \;
find src -exec cat {} \; -delete
find src -execdir cat {} \;
find src -name -exec -delete -o -name \;
find /etc -exec cat {} +
f=/etc/passwd; cat $f
f=~/notes/todo.txt; cat "$f"
f=-o; sort $f out README.md
f='a /etc/passwd'; cat $f
f=src/a.ts; f=/etc/passwd; cat $f
f=src/a.ts; f+=/../../../notes/todo.txt; cat $f
f=src/a.ts; read f < README.md; cat $f
f=src/a.ts; for i in 1 2; do cat $f; f=/etc/passwd; done
false && d=src; cat $d/etc/passwd
true || d=src; cat $d/etc/passwd
(d=src); cat $d/etc/passwd
d=src | cat $d/etc/passwd
d=src & cat $d/etc/passwd
if false; then d=src; else cat $d/etc/passwd; fi
case a in b) d=src;; a) cat $d/etc/passwd;; esac
cat $d/etc/passwd; d=src
for f in /etc/passwd; do cat $f; done
for f in src/a.ts ../notes/todo.txt; do head "$f"; done
for f in pointing/*; do cat "$f"; done
for f in src/*.ts; do rm "$f"; done
for f in src/*.ts; do echo x > "$f"; done
for f in $(git ls-files); do cp $f $f.bak; done
for f in $(git ls-files); do $f; done
for s in 'w out'; do sed "$s" README.md; done
for PATH in src; do ls; done
while read f; do cat "$f"; done < README.md
read PATH < README.md; ls
PATH=src; ls
IFS=:; f=a:/etc/passwd; cat $f
https_proxy=a; git status
GIT_DIR=$(pwd)/bare; git log
echo $OPENAI_API_KEY
echo "$secret"
false && KEY=1; echo $KEY
x=$(cat README.md); echo $((x))
x=$(cat README.md); echo \${y[$x]}
x=$(cat README.md); echo \${x@P}
x=$(cat README.md); echo \${!x}
x=$(cat README.md); [[ "$x" -eq 1 ]]
x=$(cat README.md); [ $x ]
x=$(cat README.md); [ "$x" "$x" ]
x=$(cat README.md); printf "$x" a
x=$(cat README.md); grep "$x" src/a.ts
x=$(cat README.md); rg -n"$x" a
x=$(cat README.md); grep a "src/$x"
x=$(cat README.md); sed "s/a/$x/" src/a.ts
x=$(npm test); echo $x
sed "$(git rev-parse HEAD)" README.md
git diff $(echo --output=out)
git $(echo push)
git -c core.pager=sh log
git -c diff.external=sh diff
git symbolic-ref HEAD refs/heads/other
git submodule update
git notes add -m x
diff <(npm test) README.md
diff <(cat /etc/passwd) README.md
jq --arg a b . /etc/passwd
xxd src/a.ts out
pnpm install
pnpm ls --config.x=y
npm run build
go env -w GOFLAGS=x
cd .. && pnpm -v
`

describe('ordinary read-only lines ask nothing', () => {
  test.each(HARMLESS)('%s', async (line) => {
    expect(await decided(line)).toEqual({ verdict: 'allow', placement: 'outside', isUnapproved: true })
    expect(await decided(line, { sandbox, mode: 'plan' })).toMatchObject({
      verdict: 'allow',
      placement: 'offline',
    })
  })
})

describe('readers of unknown names run sealed, and ask where there is no sandbox', () => {
  test.each(SEALED)('%s', async (line) => {
    expect(await decided(line, { sandbox })).toEqual({
      verdict: 'allow',
      placement: 'offline',
      isSealed: true,
      isUnapproved: true,
      hidesSecretFiles: true,
    })
    expect((await decided(line)).verdict).toBe('ask')
  })
})

describe('lines that only look harmless ask', () => {
  test.each(NEAR_MISSES)('%s', async (line) => {
    expect([(await decided(line)).verdict, (await decided(line, { sandbox })).verdict]).toEqual([
      'ask',
      'ask',
    ])
  })
})

test('rules on reading hold for values', async () => {
  expect((await decided('for f in README.md .env; do cat $f; done', { deny: ['Read(.env)'] })).verdict).toBe(
    'deny',
  )
  expect((await decided('find secrets -type f | xargs cat', { deny: ['Read(*.pem)'] })).verdict).toBe('ask')
  expect((await decided('git ls-files | xargs cat', { ask: ['Read(*.pem)'], sandbox })).verdict).toBe('ask')
})

test('a project that is not trusted cannot choose the program that prints a version', async () => {
  expect((await decided('pnpm -v', { isTrusted: false })).verdict).toBe('ask')
})

test('unknown names are not sealed beside a command that changes something', async () => {
  const setup = { sandbox, allow: ['Bash(npm test *)'] }
  expect(reasonsOf(await decided('npm test; git ls-files | xargs cat', setup))).toEqual(['expansion'])
  expect(await decided('npm test; find src | xargs wc -l', setup)).not.toHaveProperty('isSealed')
})

test('a question is about the part that needs it, and offers no rule that names a variable', async () => {
  const loop = 'for f in src/*.ts; do echo "== $f"; head -3 $f; done; npm test'
  expect(await decided(loop, { sandbox })).toMatchObject({
    concerns: [{ span: { start: loop.indexOf('npm') } }],
    rules: ['Bash(npm test *)'],
  })
  const running = 'for f in src/*.ts; do echo "== $f"; node $f; done'
  expect(await decided(running, { sandbox })).toMatchObject({
    concerns: [{ span: { start: running.indexOf('node') } }],
    rules: [`Bash(${running.replace('*', '\\*')})`],
  })
})
