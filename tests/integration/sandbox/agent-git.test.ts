/** @module-tag slow */
import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { agentInRepository, commitFiles, writeScript } from '../../support/agent-git'
import { scratchFolder } from '../../support/folder'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap, skipReason } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'
import { bash, done } from '../../support/steps'

const text = (...parts: string[]) => readFileSync(path.join(...parts), 'utf8')
const commit = (name: string) => `echo ${name} >${name} && git add -A && git commit -qm ${name}`

describe.skipIf(!hasBubblewrap)(`everyday git in the sandbox${skipReason}`, () => {
  test.for(['checkout', 'worktree', 'bare layout'] as const)(
    'in a %s: stash, fetch, rebase, cherry-pick, branches, upstreams and push',
    async (layout) => {
      const { output, root, other, remote } = await agentInRepository(layout)
      commitFiles(other, { theirs: '' }, 'Theirs')
      git(other, 'push', '-q', 'origin', 'main', 'main:feature')
      git(root, 'pack-refs', '--all')

      await output(`${commit('mine')} && echo edit >>file && git stash -u && git fetch origin &&
        git rebase origin/main && git stash pop && git commit -qam Edit && git push -u origin HEAD`)
      await output(`git switch feature && git cherry-pick work~1 && git push && git checkout -b fix &&
        git branch -m fixed && git branch -u origin/main && git tag v1 && git switch work && git branch -D feature &&
        git remote add -f mirror ${remote} && git pull --rebase && git config user.name Agent && ls`)

      expect(git(remote, 'log', '--format=%s', 'work')).toBe('Edit\nmine\nTheirs\nStart\n')
      expect(git(remote, 'log', '-1', '--format=%s', 'feature')).toBe('mine\n')
      expect(
        git(root, 'for-each-ref', '--format=%(refname:short) %(upstream:short)', 'refs/heads/[fw]*'),
      ).toBe('fixed origin/main\nwork origin/work\n')
      expect(git(root, 'config', '--local', '--get-regexp', 'feature|mirror.url|user')).toBe(
        `remote.mirror.url ${remote}\nuser.name Agent\n`,
      )
      expect(git(root, 'status')).toMatch(/^On branch work\n.*up to date.*\n\nnothing to commit/)
    },
  )

  test('the default branch of a bare repository takes commits in its own worktree', async () => {
    const { agent, main, places } = await agentInRepository('bare layout')
    git(main, 'worktree', 'add', '-q', path.join(places, 'trunk'), 'main')
    await (await agent(path.join(places, 'trunk'))).output(commit('new'))
    expect(git(main, 'log', '-1', '--format=%s', 'main')).toBe('new\n')
  })

  test('renaming the branch of a checkout keeps HEAD on it, and a branch in use is named by its real place', async () => {
    const { agent, run, main } = await agentInRepository('worktree')
    expect((await run('git checkout main')).text).toContain(`'${main}'`)
    await (await agent(main)).output('git branch -m trunk')
    expect(git(main, 'status', '-sb')).toBe('## trunk...origin/main\n')
  })

  test('bisect, gc and a scratch worktree work from a worktree, and leave nothing behind', async () => {
    const { output, root, main } = await agentInRepository('worktree')
    await output(
      `${commit('a')} && ${commit('b')} && git bisect start HEAD HEAD~2 && git bisect reset && git gc -q`,
    )
    const listed = git(main, 'worktree', 'list')
    expect(await output('git worktree add /tmp/base main && ls -m /tmp/base')).toMatch(/^file$/m)
    await output('git worktree remove --force /tmp/base && test ! -e /tmp/base')
    expect([git(root, 'branch', '--show-current'), git(main, 'worktree', 'list')]).toEqual(['work\n', listed])
  })

  test('in auto mode, after an export: a rebase over protected files, a second submodule and a push', async () => {
    const started = await agentInRepository('worktree', { '.npmrc': '' }, { permissionMode: 'auto' })
    const { model, session, root, main, remote, home } = started
    git(home, 'config', '--global', 'protocol.file.allow', 'always')
    commitFiles(main, { '.npmrc': 'fund=false', '.vscode/settings.json': '{}' })
    const lines = [
      'export PYTHONPATH=src',
      'git rebase main 2>&1 | tail -3; git status -sb',
      ...['one', 'two'].map((name) => `git submodule add -q ${remote} ${name} && git commit -qm ${name}`),
      'bash -c "git push -q -u origin HEAD"',
    ]
    const allow = { text: '{"decision":"allow"}' }
    model.script(...lines.flatMap((line) => [bash(line), allow]), done)
    await session.run()
    expect(
      session.results().filter(({ status, text: said }) => status !== 'ok' || said.includes('sandbox')),
    ).toEqual([])
    expect([git(root, 'status', '--porcelain'), git(remote, 'log', '--format=%s', 'work')]).toEqual([
      '',
      'two\none\nMore\nStart\n',
    ])
  })

  test('a new Git LFS file is committed and pushed from a worktree', async () => {
    const files = { '.gitattributes': '*.bin filter=lfs -text\n' }
    const { output, main, remote } = await agentInRepository('worktree', files)
    git(main, 'lfs', 'install', '--local')
    await output('echo large >a.bin && git add a.bin && git commit -qm Large && git push -q origin HEAD')
    const id = /sha256:(\w+)/.exec(git(remote, 'show', 'work:a.bin'))![1]!
    expect(text(remote, 'lfs/objects', id.slice(0, 2), id.slice(2, 4), id)).toBe('large\n')
  })

  test.for(['checkout', 'worktree'] as const)(
    'in a %s, submodules are added, set up and updated',
    async (layout) => {
      const { output, root, home } = await agentInRepository(layout)
      writeFiles(home, { '.gitconfig': `${text(home, '.gitconfig')}[protocol "file"]\n\tallow = always\n` })
      const library = scratchFolder({ code: '1' })
      commitAll(library)
      await output(`git submodule add -q ${library} lib && git commit -qm Library`)
      commitFiles(library, { code: '2' })
      await output('git submodule update --init --remote')
      expect(text(root, 'lib/code')).toBe('2')
      await output('git submodule update && cat lib/code')
      expect(text(root, 'lib/code')).toBe('1')
      expect(git(root, 'status', '--porcelain')).toBe('')
    },
  )

  test('settings that could run a program, and addresses that the line hides, are not saved', async () => {
    const { run, root, main } = await agentInRepository('worktree')
    const before = text(main, '.git/config')
    const lines = [
      'git config core.fsmonitor ./watch',
      'git config alias.st "!./run"',
      'git config core.hooksPath hooks',
      'git config branch.work.mergeOptions -sevil',
      'git remote add other https://elsewhere.test/a.git',
      'git config branch.work.pushRemote https://elsewhere.test/a.git',
      'git config submodule.a.update "!./run"',
    ]
    writeScript(root, 'script', lines.map((line) => `${line} || echo refused`).join('\n'))
    const refusals = await run('./script')
    expect(refusals.isBlocked).toBe(true)
    expect(refusals.text.match(/was not saved\. .*\nrefused/g)).toHaveLength(lines.length)
    expect(await run('git remote add other "ext::sh -c ./run"')).toMatchObject({ isOk: false })
    // Saving a harmless setting must leave the file protected.
    writeScript(
      root,
      'script',
      `git config user.name A; git config --unset user.name; echo "[core]" >>${main}/.git/config`,
    )
    expect(await run('./script')).toMatchObject({ isOk: false, isBlocked: true })
    expect(text(main, '.git/config')).toBe(before)
  })

  test('a rebase brings in a hook that the base has changed, and a made-up version is reverted', async () => {
    const { output, run, root, main } = await agentInRepository('worktree', { '.githooks/pre-push': 'old' })
    git(main, 'config', 'core.hooksPath', '.githooks')
    await output(commit('mine'))
    commitFiles(main, { '.githooks/pre-push': 'new', '.githooks/added': 'new' })
    await output('git rebase main')
    expect([text(root, '.githooks/pre-push'), git(root, 'status', '--porcelain')]).toEqual(['new', ''])

    const plant = (name: string) =>
      `git update-index --add --cacheinfo 100755,$(echo planted | git hash-object -w --stdin),.githooks/${name}`
    writeScript(root, 'script', `${plant('pre-push')}; ${plant('pre-commit')}; git commit -qm Planted`)
    await run('./script')
    expect(await run('git reset --hard')).toMatchObject({ isBlocked: true })
    expect([text(root, '.githooks/pre-push'), existsSync(path.join(root, '.githooks/pre-commit'))]).toEqual([
      'new',
      false,
    ])
  })
})

describe.for([
  ['in the sandbox', true],
  ['with no sandbox', false],
] as const)('the shared stash %s', ([, enabled]) => {
  const options = { allowedTools: ['Bash'], settings: JSON.stringify({ sandbox: { enabled } }) }

  test("an agent takes its own entry, and never the user's or another agent's", async () => {
    const { agent, run, output, root, main, places } = await agentInRepository('worktree', {}, options)
    const second = path.join(places, 'second')
    git(main, 'worktree', 'add', '-q', second)
    const other = await agent(second)
    await output('echo first >file && git stash')
    await other.output('echo second >file && git stash push -m Second')
    writeFiles(main, { file: 'user\n' })
    git(main, 'stash', 'push', '-m', 'Mine')

    expect(await output('git stash list 2>/dev/null; git show stash@{0}:file')).toMatch(
      /^stash@\{0\}: WIP on work.*\nfirst\n/,
    )
    await output('git stash pop')
    expect(text(root, 'file')).toBe('first\n')
    await output('git checkout -- file && git stash && git stash clear')
    const users = git(main, 'rev-parse', 'stash').trim()
    // The wrapper is the same program with and without the sandbox, so each half tries some of the spellings.
    for (const words of enabled ? ['pop', 'drop 1'] : ['pop stash@{0}', 'apply', `pop ${users}`]) {
      expect(await run(`git stash ${words}`)).toMatchObject({
        isOk: false,
        text: expect.stringMatching(/belong to the user[^]*Mine/),
      })
    }
    await other.output('git stash pop stash@{0}')
    expect([text(root, 'file'), text(second, 'file')]).toEqual(['one\n', 'second\n'])
    await output(`git stash apply ${users}`)
    expect([text(root, 'file'), git(main, 'stash', 'list')]).toEqual(['user\n', 'stash@{0}: On main: Mine\n'])
  })

  // One sandboxed command cannot write the data of several worktrees.
  test.skipIf(enabled)(
    'worktrees that stash and pop at the same time each get their own work back',
    async () => {
      const { output, main, root } = await agentInRepository('checkout', { '.gitignore': 'trees\n' }, options)
      const names = ['a', 'b', 'c']
      for (const name of names) git(main, 'worktree', 'add', '-q', `trees/${name}`)
      const loop =
        'for n in 1 2; do echo $t$n >file; git stash -q; git stash pop -q; cat file >>../$t.log; done'
      await output(`for t in ${names.join(' ')}; do (cd trees/$t; ${loop}) & done; wait`)
      expect(names.map((name) => text(root, `trees/${name}.log`))).toEqual(
        names.map((name) => `${name}1\n${name}2\n`),
      )
      expect(git(main, 'stash', 'list')).toBe('')
    },
  )
})
