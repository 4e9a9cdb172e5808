import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { scratchFolder } from '../../support/folder'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap, sandboxed, skipReason } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'

const rules = (base: string, ...patterns: string[]) => patterns.map((pattern) => ({ base, pattern }))
const text = (...parts: string[]) => readFileSync(path.join(...parts), 'utf8')
const many = (count: number, nameOf: (index: number) => string) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [nameOf(index), '']))

/** On main, with a branch `other` in which `file` and these files differ. */
function branches(...names: string[]) {
  const filled = (content: string) => Object.fromEntries(['file', ...names].map((name) => [name, content]))
  const root = scratchFolder(filled('main\n'))
  commitAll(root)
  git(root, 'switch', '-qc', 'other')
  writeFiles(root, filled('other\n'))
  git(root, 'commit', '-qam', 'Other')
  git(root, 'switch', '-q', 'main')
  return sandboxed({ root })
}

describe.skipIf(!hasBubblewrap)(`git with denied files${skipReason}`, () => {
  test.for(['2', '4'])('everyday git passes over them, with an index of version %s', async (version) => {
    const denied = ['.env.example', '.env.sh', '密钥/deep/a']
    const root = scratchFolder({ file: 'one\n', ...Object.fromEntries(denied.map((one) => [one, 'secret'])) })
    chmodSync(path.join(root, '.env.sh'), 0o755)
    commitAll(root)
    git(root, 'update-index', '--index-version', version)
    writeFiles(root, { '.env.local': 'secret', 'mine.log': '' })
    const { run } = sandboxed({ root, home: scratchFolder({ '.config/git/ignore': '*.log' }) })
    const neverRead = rules(root, '/.env.*', '/密钥/**')
    const script = `set -e; git status -s; echo 2 >>file; git diff --stat; git stash -q; git stash pop -q
      git commit -qam Two; echo 3 >new; git add -A; git commit -qm Three; echo 4 >file; git reset -q --hard`
    const { code, output } = await run(script, { neverRead })
    expect([code, output.replace(/^warning: could not open directory.*\n?/gm, '').trim()]).toEqual([
      0,
      'file | 1 +\n 1 file changed, 1 insertion(+)',
    ])
    expect(git(root, 'diff', '--name-only', 'HEAD~2')).toBe('file\nnew\n')
    expect(git(root, 'status', '--porcelain')).toBe('?? .env.local\n?? mine.log\n')
    const reads = `for f in ${denied.join(' ')} .env.local; do chmod u+r $f; cat $f && echo read; done 2>/dev/null`
    expect((await run(reads, { neverRead })).output).toBe('')
  })

  test("the user's edit of one is kept out of git's objects, and the model is told", async () => {
    const { run, root } = branches('.env')
    writeFiles(root, { '.env': 'real secret', file: 'changed' })
    const confinement = { neverRead: rules(root, '/.env'), onlyGit: true }
    expect(await run('git add -A && git commit -qm All && git reset --hard', confinement)).toMatchObject({
      code: 0,
      explanation: expect.stringContaining("the user's edits"),
    })
    expect([git(root, 'show', 'HEAD:.env'), text(root, '.env')]).toEqual(['main\n', 'real secret'])
  })

  test('an approved git line replaces tracked files, and untracked ones stay hidden', async () => {
    const names = ['.claude/settings.json', '.env.example', 'vault/a']
    const { output, root } = branches(...names)
    writeFiles(root, { '.env.local': 'secret', 'vault/key': 'secret' })
    const confinement = {
      neverRead: rules(root, '/.env.*', '/vault'),
      denyWrite: rules(root, '/.claude/settings*.json'),
      onlyGit: true,
    }
    await output('git switch -q other && git switch -q main && git merge other && git add -A', confinement)
    expect(names.map((name) => text(root, name))).toEqual(names.map(() => 'other\n'))
    expect(git(root, 'status', '--porcelain')).toBe('?? .env.local\n?? vault/key\n')
  })

  test('a line that is not git alone and would change a tracked hook is refused before it starts', async () => {
    const { run, output, root } = branches('hooks/pre-push')
    git(root, 'config', 'core.hooksPath', 'hooks')
    for (const action of ['switch', 'checkout -b new', 'merge', 'rebase', 'reset --hard', 'cherry-pick']) {
      expect(await run(`git ${action} other`)).toMatchObject({
        code: 1,
        output: expect.stringMatching(/^Nothing was run.*\nhooks\/pre-push$/),
        explanation: expect.stringContaining('a call of its own'),
      })
    }
    git(root, 'update-ref', 'refs/remotes/origin/theirs', 'other')
    expect((await run('git switch theirs')).output).toContain('hooks/pre-push')
    await output('git switch -qc same && git checkout other -- file && git switch -q main')
    expect(text(root, 'hooks/pre-push')).toBe('main\n')
  })

  test('a switch that went half way is reported, even with exit code 0', async () => {
    const { run, root } = branches('locked')
    expect(await run("sh -c 'git switch other'; true", { denyWrite: rules(root, '/locked') })).toMatchObject({
      code: 0,
      explanation: expect.stringMatching(/replacing locked.*half updated/),
    })
  })
})

describe.skipIf(!hasBubblewrap)(`wide rules and paths outside${skipReason}`, () => {
  test('a module that a rule hides is explained, and a rule for any depth leaves packages alone', async () => {
    const files = { 'node_modules/js-tokens/index.js': '', 'token.txt': '', 'a.js': "require('js-tokens')" }
    const { run, output, root } = sandboxed({ files })
    const neverRead = rules(root, '**/*token*')
    await output('node a.js && test ! -r token.txt -o ! -f token.txt', { neverRead })
    expect((await run(`node -e "require('absent')"`, { neverRead })).explanation).toBeNull()
    for (const pattern of ['/node_modules/**', '**/node_modules/**']) {
      const { explanation } = await run('node a.js', { neverRead: rules(root, pattern, '/.env') })
      expect(explanation).toContain(`deny rule for ${path.join(root, pattern)}.`)
    }
  })

  test('folders in which everything matches are hidden whole', async () => {
    const files = { ...many(1200, (index) => `p${index % 6}/__pycache__/${index}.pyc`), 'p0/a.py': 'code' }
    const { run, root } = sandboxed({ files })
    const { output } = await run('cat p0/a.py p0/__pycache__/0.pyc', { neverRead: rules(root, '**/*.pyc') })
    expect(output).toMatch(/^codecat: .*Permission denied$/)
  })

  test('a rule that matches too much refuses the command, and is the only one named', async () => {
    const { run, root, at } = sandboxed({ files: { ...many(1001, (index) => `${index}.key`), 'a.pem': '' } })
    await expect(run('touch ran', { neverRead: rules(root, '*.pem', '*.key') })).rejects.toThrow(
      `the path rule for ${root}/**/*.key matches 1001 separate paths`,
    )
    expect(existsSync(at('ran'))).toBe(false)
  })

  test("a file in the machine's /tmp that cannot be removed is explained", async () => {
    const { run, root } = sandboxed()
    const file = `/tmp/${path.basename(root)}.sh`
    writeFileSync(file, '')
    onTestFinished(() => rmSync(file))
    for (const command of [`rm -f ${file}`, `chmod +x ${file}`]) {
      expect((await run(command)).explanation).toContain('put in /tmp from outside')
    }
  })

  test('an allowed file that is missing can be written, and is not left behind otherwise', async () => {
    const outside = scratchFolder()
    const { run } = sandboxed()
    const allowWrite = rules(outside, '/log.txt')
    await (
      await run(`false && echo hi > ${outside}/log.txt`, { allowWrite })
    ).job.finished
    expect(readdirSync(outside)).toEqual([])
    await (
      await run(`echo hi > ${outside}/log.txt`, { allowWrite })
    ).job.finished
    expect(text(outside, 'log.txt')).toBe('hi\n')
  })
})
