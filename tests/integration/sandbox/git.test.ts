import { chmodSync, existsSync, readdirSync, readFileSync, renameSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { listConfig } from '../../../src/main/git/config-command'
import { scratchFolder } from '../../support/folder'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap, sandboxed, skipReason } from '../../support/sandbox'
import { cleanEnvironment, writeFiles } from '../../support/scratch'
import { until } from '../../support/shell-tools'

const COMMIT = 'echo more >>file && git add -A && git commit -qm Change'
const FILES = { file: 'one\n', 'app/file': '' }

function repository(files: Record<string, string> = FILES) {
  const top = scratchFolder(files)
  commitAll(top)
  return top
}

function addHook(top: string, folder = '.git/hooks') {
  writeFiles(top, { [`${folder}/pre-commit`]: '#!/bin/sh\necho hook ran' })
  chmodSync(path.join(top, folder, 'pre-commit'), 0o755)
}

function worktree(branch: string, isPacked = false) {
  const [main, home] = [repository(), scratchFolder()]
  const root = path.join(home, '.costrict/worktrees/project/name')
  git(main, 'worktree', 'add', '-q', '-b', branch, root)
  git(main, 'branch', 'coppice/other')
  if (isPacked) git(main, 'pack-refs', '--all')
  const start = git(main, 'rev-parse', 'main').trim()
  return { ...sandboxed({ root, home }), main, common: path.join(main, '.git'), first: start }
}

/** The commands among these that succeed. */
async function succeeding(run: ReturnType<typeof sandboxed>['run'], commands: string[]) {
  const { output } = await run(
    commands.map((one, index) => `(${one}) >/dev/null 2>&1 && echo ${index}`).join('\n'),
  )
  return output ? output.split('\n').map((index) => commands[Number(index)] ?? index) : []
}

describe.skipIf(!hasBubblewrap)(`git in a sandboxed checkout${skipReason}`, () => {
  test.for(['.', 'app'])("a commit from %s runs the user's hook and leaves nothing else", async (folder) => {
    const top = repository()
    addHook(top)
    const before = readdirSync(path.join(top, '.git'))
    const { output } = sandboxed({ root: path.join(top, folder) })
    expect(await output(`${COMMIT} && git switch -qc other`)).toBe('hook ran')
    expect(git(top, 'show', '--format=%s', '--name-only')).toBe(`Change\n\n${path.join(folder, 'file')}\n`)
    expect(git(top, 'status', '--porcelain', '--ignored')).toBe('')
    expect(readdirSync(path.join(top, '.git'))).toEqual(before)
  })

  test('hooks, configuration and pointers cannot be changed, in submodules and nested repositories too', async () => {
    const root = repository({ ...FILES, 'shared.conf': '' })
    git(root, '-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', repository(), 'libs/sub')
    git(root, 'worktree', 'add', '-q', path.join(scratchFolder(), 'other'))
    commitAll(path.join(root, 'app'))
    addHook(root, 'tools/hooks')
    git(root, 'config', 'core.hooksPath', 'tools/hooks')
    git(root, 'config', 'include.path', '../shared.conf')
    const { run, output } = sandboxed({ root })
    const files = [
      '.git/config',
      '.git/hooks/pre-push',
      'tools/hooks/pre-commit',
      'shared.conf',
      'libs/sub/.git',
      '.git/modules/libs/sub/config',
      '.git/modules/libs/sub/hooks/pre-push',
      'app/.git/config',
      '.git/worktrees/other/commondir',
      '.git/worktrees/other/index',
    ]
    const folders = ['.git', '.git/hooks', '.git/modules', 'tools', 'libs', 'app/.git']
    const attempts = [...files.map((file) => `echo >>${file}`), ...folders.map((one) => `mv ${one} moved`)]
    expect(await succeeding(run, attempts)).toEqual([])
    await output(`git mv file tools/file && cd libs/sub && ${COMMIT}`)
  })

  test('a setting that was not saved is reported, even with exit code 0', async () => {
    const { run, at } = sandboxed({ root: repository() })
    expect(await run('git config core.pager ./pager; true')).toMatchObject({
      code: 0,
      explanation: expect.stringContaining("Git's configuration is read-only"),
    })
    expect(existsSync(at('.git/config.lock'))).toBe(false)
  })

  test('a pointer that did not exist is renamed', async () => {
    const { run, at } = sandboxed({ root: repository() })
    expect((await run('echo ../mine >.git/commondir')).explanation).toContain('commondir.blocked')
    expect(existsSync(at('.git/commondir'))).toBe(false)
    expect(readFileSync(at('.git/commondir.blocked'), 'utf8')).toBe('../mine\n')
  })

  test("Coppice's own git does not follow that pointer while the command runs", async () => {
    const { start, root, at } = sandboxed({ root: repository() })
    await start(
      'cp -r .git mine; git config -f mine/config user.name Planted; echo ../mine >.git/commondir; touch done; sleep 600',
    )
    await until(() => existsSync(at('done')))
    expect(git(root, 'config', '--local', '--list')).toContain('Planted')
    const config = await listConfig({ folder: root, environment: async () => cleanEnvironment(root) })
    expect([...config.values()].flat()).not.toContain('Planted')
  })

  test('a new repository keeps its plain settings and loses what would run a program', async () => {
    const { run, output, root, at } = sandboxed()
    await output(`git init -q && git remote add origin https://example.com/a.git && ${COMMIT}`)
    const { explanation } = await run(
      'git clone -q . copy && cd copy && git config core.fsmonitor ./watch && echo true >.git/hooks/post-merge',
    )
    expect(explanation).toMatch(/config\.blocked.*post-merge\.blocked/)
    expect(git(root, 'remote')).toBe('origin\n')
    expect(git(at('copy'), 'config', '--local', '--list')).toMatch(
      /^(?![^]*fsmonitor)[^]*branch\.\w+\.remote/,
    )
    expect(readFileSync(at('copy/.git/config.blocked'), 'utf8')).toContain('fsmonitor')
    expect(existsSync(at('copy/.git/hooks/post-merge'))).toBe(false)
  })

  test('a new repository is found however deep it lies, once it is in the index', async () => {
    const { run, at } = sandboxed({ root: repository() })
    const deep = '.a/b/c/d/e/f'
    const made = `git init -q ${deep} && (cd ${deep} && ${COMMIT} && git config filter.a.clean ./program)`
    expect((await run(`${made} && git add -A 2>/dev/null`)).explanation).toContain('config.blocked')
    expect(git(at(deep), 'config', '--local', '--list')).not.toContain('filter')
  })

  test("a new .git file does not open another project's repository", async () => {
    const other = repository()
    const { run, at } = sandboxed()
    expect((await run(`echo gitdir: ${other}/.git >.git`)).explanation).toContain('.git.blocked')
    renameSync(at('.git.blocked'), at('.git'))
    expect((await run(COMMIT)).explanation).toContain('stopped a write')
  })

  test('what the user allows outside is not blamed on a job that is running', async () => {
    const { start, jobs, root } = sandboxed()
    const { job } = await start('sleep 600')
    await (
      await jobs.start('git init -q && git config core.hooksPath hooks', root)
    ).job.finished
    await job.stop()
    expect(job.explainBlock('', false)).toBeNull()
    expect(git(root, 'config', 'core.hooksPath')).toBe('hooks\n')
  })

  test('a hidden file is never committed as empty or deleted', async () => {
    const root = repository({ ...FILES, '.gitignore': '.env\n', key: 'k', 'vault/a': 'a', 'vault/open': '' })
    writeFiles(root, { '.env': 'secret' })
    const { run } = sandboxed({ root })
    const rule = (pattern: string) => [{ base: root, pattern }]
    expect(await run(`git status -s && ${COMMIT}`, { neverRead: rule('.env') })).toMatchObject({
      code: 0,
      output: '',
    })
    expect((await run(COMMIT, { neverRead: rule('/vault') })).code).toBe(0)
    await run(COMMIT, { denyRead: rule('/vault'), allowRead: rule('/vault/open') })
    expect((await run(COMMIT, { neverRead: rule('/key') })).code).toBe(0)
    expect(git(root, 'show', 'HEAD:key', 'HEAD:vault/a')).toBe('ka')
    expect(git(root, 'status', '--porcelain')).toBe('')
  })
})

describe.skipIf(!hasBubblewrap)(`git in a sandboxed worktree${skipReason}`, () => {
  test.for([
    ['coppice/name', true],
    ['feature', false],
    ['feature', true],
  ] as const)('on %s, packed: %s, it commits, and the base branch stays', async ([branch, isPacked]) => {
    const { output, run, main, common, first } = worktree(branch, isPacked)
    addHook(main)
    const printed = await output(`${COMMIT} && ls ${common}/hooks/pre-commit`)
    expect([printed, git(main, 'log', '--format=%s', branch)]).toEqual([
      `hook ran\n${common}/hooks/pre-commit`,
      'Change\nStart\n',
    ])

    const files = [
      'index',
      'HEAD',
      'config',
      'hooks/pre-push',
      'worktrees/name/commondir',
      'worktrees/name/gitdir',
    ]
    const attempts = [...files.map((file) => `touch ${common}/${file}`), 'touch .git']
    expect(await succeeding(run, attempts)).toEqual([])
    const baseBranch = 'coppice/other'
    for (const other of ['main', baseBranch]) {
      const file = `${common}/refs/heads/${other}`
      for (const line of [
        `git update-ref refs/heads/${other} HEAD`,
        `mkdir -p ${path.dirname(file)}; git rev-parse HEAD >${file}; touch ${file}.lock`,
        `git update-ref -d refs/heads/${other}`,
        `mkdir -p ${path.dirname(file)}; echo ref: refs/heads/${branch} >${file}`,
      ]) {
        expect((await run(line, { baseBranch, network: 'network' })).explanation).toContain(other)
        expect(git(main, 'rev-parse', other).trim()).toBe(first)
      }
    }
    expect(git(main, 'status', '--porcelain')).toBe('')
  })

  test('a commit that the user makes meanwhile on the base branch stays', async () => {
    const { start, main } = worktree('feature', true)
    const { job } = await start('sleep 600', { network: 'network' })
    git(main, 'commit', '-q', '--allow-empty', '-m', 'Mine')
    await job.stop()
    expect(job.explainBlock('', false)).toBeNull()
    expect(git(main, 'log', '-1', '--format=%s')).toBe('Mine\n')
  })
})
