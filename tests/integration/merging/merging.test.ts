import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import iconv from 'iconv-lite'
import { describe, expect, test } from 'vitest'
import type { CommandInput } from '#contract/commands'
import { findConflictBlocks, resolveBlock } from '../../../src/renderer/features/merging/conflict-blocks'
import { recordSchema } from '../../../src/main/merging/record'
import { makeWorld, startEngine, until } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { call } from '../../support/model-server'
import { commitAll, git } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { filesUnder } from '../../support/stored'
import { addSubmodule, contentsOf, GIT_SETTINGS, statusOf } from '../../support/worktrees'
import { samplePath } from '../../support/samples'

type Files = Record<string, string | Buffer>

const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n'
const PAGE = '文档/结账 页.txt'
const edited = (from: string, to: string) => LINES.replace(from, to)
const read = (folder: string, file: string) => readFileSync(path.join(folder, file), 'utf8')
const head = (folder: string, name = 'HEAD') => git(folder, 'rev-parse', name).trim()
const subjects = (folder: string) =>
  git(folder, 'log', '--topo-order', '--format=%s', 'main').trim().split('\n')

function commit(folder: string, files: Files, message = 'Change') {
  writeFiles(folder, files)
  git(folder, 'add', '-A')
  git(folder, 'commit', '-q', '-m', message)
}

function bytesUnder(folder: string) {
  return Object.fromEntries(filesUnder(folder).map((file) => [file, readFileSync(file, 'base64')]))
}

/** All that a user could notice about a checkout. */
function stateOf(folder: string) {
  const asked = [
    ['status', '--porcelain=v2', '--branch'],
    ['ls-files', '--stage'],
    ['for-each-ref'],
    ['status'],
  ]
  return { files: bytesUnder(folder), git: asked.map((args) => git(folder, ...args)) }
}

function script(file: string, body: string) {
  writeFileSync(file, `#!/bin/sh\n${body}\n`)
  chmodSync(file, 0o755)
}

async function start(files: Files = {}, variables?: Record<string, string>) {
  const world = await makeWorld({ 'a.txt': LINES, [PAGE]: LINES, '.gitignore': '.env\ndeps/\n', ...files })
  const { root, home } = world
  commitAll(root)
  writeFiles(home, { '.gitconfig': '[user]\nname = Mei\nemail = mei@example.com\n' })
  let running = await startEngine({ ...world, variables })

  async function worktree(name: string) {
    const folder = path.join(scratchFolder(), name)
    git(root, 'worktree', 'add', '-q', '-b', name, folder)
    await running.commands['worktree.list']({ root })
    return folder
  }
  const state = async (at: string) => running.commands['merge.state']({ root: at })
  async function preview(at: string) {
    const found = await state(at)
    return found.kind === 'preview' ? found.preview : expect.unreachable(found.kind)
  }
  async function conflicts(at: string) {
    const found = await state(at)
    return found.kind === 'conflicts' ? found.resolution : expect.unreachable(found.kind)
  }
  async function run(at: string, options: Partial<CommandInput<'merge.run'>> = {}) {
    const token = options.token ?? (await preview(at)).token
    return running.commands['merge.run']({
      root: at,
      token,
      goal: 'land',
      method: 'merge',
      message: 'The work',
      ...options,
    })
  }
  async function accept(at: string, file: string, kept: 'first' | 'second' | 'both') {
    const content = await running.commands['merge.readConflict']({ root: at, path: file })
    if (content.kind !== 'text') return expect.unreachable(content.kind)
    const text = resolveBlock(content.text, findConflictBlocks(content.text)[0]!, kept)
    await running.commands['merge.saveConflict']({ root: at, path: file, text, baseHash: content.hash })
  }
  async function standing(at: string) {
    return (await running.commands['merge.standings']({ root })).standings.find((one) => one.root === at)!
  }
  async function restart() {
    await running.engine.close()
    running = await startEngine(world)
    await running.commands['worktree.list']({ root })
    return running.commands
  }
  return { ...world, ...running, worktree, state, preview, conflicts, run, accept, standing, restart }
}

describe('conflict warning', () => {
  test('finds conflicts in uncommitted and untracked work, and leaves all of git as it was', async () => {
    const { root, home, worktree, standing, engine } = await start()
    const [form, cards, apart] = [await worktree('form'), await worktree('cards'), await worktree('apart')]
    commit(form, { [PAGE]: edited('one', 'form') })
    writeFiles(form, { 'new.txt': 'form\n' })
    writeFiles(cards, { [PAGE]: edited('one', 'cards'), 'new.txt': 'cards\n' })
    writeFiles(apart, { [PAGE]: edited('eight', 'apart'), 'a.txt': edited('two', 'apart') })
    writeFiles(root, { 'a.txt': edited('two', 'mine') })
    git(root, 'config', 'commit.gpgSign', 'true')
    git(root, 'config', 'core.splitIndex', 'true')
    rmSync(path.join(home, '.gitconfig'))
    const before = [root, form, cards, apart].map(bytesUnder)

    expect(await standing(form)).toMatchObject({
      added: 2,
      removed: 1,
      ahead: 1,
      behind: 0,
      conflicts: [{ root: cards, name: 'cards', files: ['new.txt', PAGE] }],
    })
    expect((await standing(apart)).conflicts).toMatchObject([{ root, files: ['a.txt'] }])
    expect([root, form, cards, apart].map(bytesUnder)).toEqual(before)
    await engine.close()
    expect(readdirSync(path.join(home, '.costrict/coppice/trial-merges'))).toEqual([])
  })

  test('follows renames, and blames the base rather than a worktree that has its commits', async () => {
    const { root, worktree, standing } = await start()
    const old = await worktree('old')
    git(old, 'mv', 'a.txt', 'b.txt')
    writeFiles(old, { 'b.txt': edited('one', 'old'), [PAGE]: edited('one', 'old') })
    commit(root, { 'a.txt': edited('one', 'main') })
    writeFiles(await worktree('fresh'), { [PAGE]: edited('eight', 'fresh') })
    expect(await standing(old)).toMatchObject({
      behind: 1,
      conflicts: [{ root: null, name: 'main', files: ['b.txt'] }],
    })
  })

  test('says when git is too old', async () => {
    const bin = scratchFolder()
    script(
      path.join(bin, 'git'),
      `case "$*" in *" version") echo git version 2.37.1;; *) PATH='${process.env.PATH}' exec git "$@";; esac`,
    )
    const { root, worktree, commands, state } = await start({}, { PATH: `${bin}:${process.env.PATH}` })
    const form = await worktree('form')
    expect(await commands['merge.standings']({ root })).toMatchObject({ isGitTooOld: true })
    await expect(state(form)).rejects.toMatchObject({ code: 'git-too-old', detail: '2.38' })
  })
})

describe('landing', () => {
  test.each([
    ['merge', ['Merge form', 'The work', 'First', 'Moved on', 'Start']],
    ['squash', ['The work', 'Moved on', 'Start']],
    ['rebase', ['The work', 'First', 'Moved on', 'Start']],
  ] as const)('by %s, beside unrelated work in the project folder', async (method, history) => {
    const { root, worktree, preview, run, standing } = await start({ 'mine.txt': '1' })
    const form = await worktree('form')
    commit(form, { 'a.txt': edited('one', 'form') }, 'First')
    git(form, 'mv', PAGE, '页.txt')
    writeFiles(form, { 'new.txt': 'new\n' })
    commit(root, { 'a.txt': edited('eight', 'main') }, 'Moved on')
    writeFiles(root, { 'mine.txt': '2', 'notes.txt': 'notes' })
    git(root, 'add', 'mine.txt')
    const status = git(root, 'status', '--porcelain')
    expect(await preview(form)).toMatchObject({
      ahead: { items: [{ subject: 'First' }] },
      files: { count: 3 },
      uncommitted: {
        items: [
          { path: 'new.txt', added: 1 },
          { path: '页.txt', from: PAGE },
        ],
      },
    })

    expect(await run(form, { method })).toEqual({ kind: 'landed' })
    expect(subjects(root)).toEqual(history)
    expect(git(root, 'log', '-1', '--format=%an %cn')).toBe('Mei Mei\n')
    expect(read(root, 'a.txt')).toBe(edited('one', 'form').replace('eight', 'main'))
    expect(git(root, 'status', '--porcelain')).toBe(status)
    expect(await standing(form)).toMatchObject({
      added: 0,
      ahead: 0,
      behind: 0,
      conflicts: [],
      isUnfinished: false,
    })

    writeFiles(form, { 'a.txt': read(form, 'a.txt').replace('form', 'more') })
    expect(await run(form, { method })).toEqual({ kind: 'landed' })
    expect(read(root, 'a.txt')).toContain('more')
  })

  test('never overwrites edited, untracked or ignored files in the target', async () => {
    const { root, worktree, preview, run } = await start()
    const form = await worktree('form')
    writeFiles(form, { 'a.txt': edited('one', 'form'), 'new.txt': 'form', '.env': 'form', 'lib/x': 'x' })
    git(form, 'add', '--force', '.env')
    writeFiles(root, { 'a.txt': edited('eight', 'mine'), 'new.txt': 'mine', '.env': 'mine', lib: 'a file' })
    const before = stateOf(root)
    expect((await preview(form)).obstacles.land).toEqual([
      { kind: 'overwrite', folder: root, files: { items: ['a.txt', '.env', 'lib', 'new.txt'], count: 4 } },
    ])
    expect(await run(form)).toEqual({ kind: 'blocked' })
    expect(stateOf(root)).toEqual(before)
  })

  test('lands on a base that is checked out nowhere or elsewhere, which the Changes list compares with', async () => {
    const { root, worktree, run, commands, open, engine } = await start()
    const form = await worktree('form')
    git(root, 'switch', '-q', '-c', 'release')
    commit(root, { 'release.txt': 'r' })
    const made = await engine.projects.worktreesOf(root).create({ source: root, task: 'Fix' })
    await commands['worktree.list']({ root })
    const { at } = await open(undefined, made.root)
    writeFiles(at.root, { 'fix.txt': 'fix' })
    expect(await commands['changes.list']({ ...at, scope: { kind: 'base' } })).toMatchObject({
      base: 'release',
      files: [{ path: 'fix.txt' }],
    })

    git(root, 'switch', '-q', '--detach')
    expect(await run(at.root)).toEqual({ kind: 'landed' })
    expect(head(root, 'release')).toBe(head(at.root))
    git(form, 'switch', '-q', 'release')
    writeFiles(at.root, { 'fix.txt': 'again' })
    expect(await run(at.root)).toEqual({ kind: 'landed' })
    expect(read(form, 'fix.txt')).toBe('again')
    expect(existsSync(path.join(root, 'fix.txt'))).toBe(false)
  })

  test('refuses what was not previewed, and while a session is mid-turn', async () => {
    const { root, worktree, preview, run, open, model } = await start()
    const form = await worktree('form')
    writeFiles(form, { 'new.txt': '1' })
    for (const move of [() => writeFiles(form, { 'new.txt': '2' }), () => commit(root, { 'b.txt': 'b' })]) {
      const { token } = await preview(form)
      move()
      expect(await run(form, { token })).toEqual({ kind: 'moved' })
    }
    model.script({ calls: [call('Write', { file_path: 'x.txt', content: 'x' })] })
    const session = await open(undefined, form)
    await session.send('Write')
    await session.question()
    expect((await preview(form)).obstacles.land).toEqual([{ kind: 'session-working' }])
    expect(await run(form)).toEqual({ kind: 'blocked' })
  })

  test('checks the merged files with the ignored ones, and takes the merge out after a failure or a stop', async () => {
    const { root, worktree, preview, run, commands, events } = await start()
    const form = await worktree('form')
    writeFiles(form, { 'a.txt': 'staged\n', 'deps/tool': 'tool\n' })
    git(form, 'add', 'a.txt')
    writeFiles(form, { 'a.txt': 'on disk\r\n', 'new.txt': 'new\n' })
    commit(root, { 'base.txt': 'base\n' })
    const before = stateOf(form)

    const failed = await run(form, {
      check: 'cat deps/tool base.txt new.txt; mkdir out; echo x > out/log; echo y >> a.txt; false',
    })
    expect(failed).toMatchObject({ kind: 'check-failed', output: 'tool\nbase\nnew' })
    expect([read(form, 'out/log'), read(form, 'a.txt')]).toEqual(['x\n', 'on disk\r\ny\n'])
    rmSync(path.join(form, 'out'), { recursive: true })
    writeFiles(form, { 'a.txt': 'on disk\r\n' })
    expect(stateOf(form)).toEqual(before)

    const stopped = run(form, { method: 'rebase', check: 'echo waiting; sleep 600' })
    await until(() =>
      events.some((event) => event.type === 'merge-progress' && event.output.includes('waiting')),
    )
    await commands['merge.stop']({ root: form })
    expect(await stopped).toEqual({ kind: 'stopped', output: 'waiting' })
    expect(stateOf(form)).toEqual(before)

    expect(await run(form, { check: `git -C '${root}' commit -q --allow-empty -m Meanwhile` })).toEqual({
      kind: 'moved',
    })
    expect(stateOf(form).files).toEqual(before.files)
    expect(await run(form, { check: 'test -f base.txt' })).toEqual({ kind: 'landed' })
    expect((await preview(form)).check).toBe('test -f base.txt')
  })

  test('files that were edited during a passing check are kept, and previewed again', async () => {
    const { root, worktree, run, preview } = await start()
    const form = await worktree('form')
    writeFiles(form, { 'new.txt': 'new' })
    expect(await run(form, { check: 'echo fixed > new.txt' })).toEqual({ kind: 'moved' })
    expect((await preview(form)).uncommitted.items).toMatchObject([{ path: 'new.txt' }])
    expect([read(form, 'new.txt'), subjects(root)]).toEqual(['fixed\n', ['Start']])
  })

  test('a later start finds a check that was cut short, in a project that is a folder of its repository', async () => {
    const {
      root: top,
      home,
      model,
      worktree,
      engine,
      commands,
      events,
      run,
    } = await start({ 'web/b.txt': 'b' })
    const form = await worktree('form')
    const [root, web] = [path.join(top, 'web'), path.join(form, 'web')]
    await engine.projects.open(root, { trust: true })
    await commands['worktree.list']({ root })
    writeFiles(form, { 'a.txt': 'above', 'web/b.txt': 'inside' })
    commit(top, { 'web/base.txt': 'base' })
    const before = stateOf(form)
    const running = run(web, { check: 'cat b.txt base.txt; sleep 600' })
    await until(() =>
      events.some((event) => event.type === 'merge-progress' && event.output === 'insidebase'),
    )

    const later = (await startEngine({ root, home, model })).commands
    await later['worktree.list']({ root })
    expect(await later['merge.state']({ root: web })).toEqual({ kind: 'interrupted' })
    await later['merge.abort']({ root: web })
    expect(stateOf(form)).toEqual(before)
    await commands['merge.stop']({ root: web })
    await running
  })

  test("runs the user's pre-commit hook, and signs as their settings say", async () => {
    const { root, home, worktree, run } = await start()
    const form = await worktree('form')
    writeFiles(form, { 'new.txt': 'new' })
    const hook = path.join(root, '.git/hooks/pre-commit')
    script(hook, 'echo Not tidy; exit 1')
    const before = stateOf(form)
    expect(await run(form)).toEqual({ kind: 'commit-failed', output: 'Not tidy' })
    expect(stateOf(form)).toEqual(before)

    script(path.join(home, 'gpg'), 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo SIGNED')
    git(root, 'config', 'gpg.program', path.join(home, 'gpg'))
    git(root, 'config', 'commit.gpgSign', 'true')
    script(hook, 'echo tidy > new.txt; git add new.txt')
    expect(await run(form)).toEqual({ kind: 'moved' })
    expect(await run(form, { method: 'squash' })).toEqual({ kind: 'landed' })
    expect(read(root, 'new.txt')).toBe('tidy\n')
    expect(git(root, 'cat-file', 'commit', 'main')).toContain('gpgsig SIGNED')
  })

  test('does not rebase through a commit that holds a file which is now ignored', async () => {
    const { root, worktree, run } = await start()
    const form = await worktree('form')
    writeFiles(form, { '.env': 'secret' })
    git(form, 'add', '--force', '.env')
    commit(form, { 'new.txt': 'new' })
    git(form, 'rm', '-q', '--cached', '.env')
    commit(form, {})
    commit(root, { 'b.txt': 'b' })
    expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'rebase-overwrites', output: '.env' })
    expect(await run(form, { goal: 'update' })).toEqual({ kind: 'updated' })
    expect([read(form, '.env'), read(form, 'b.txt'), subjects(root).length]).toEqual(['secret', 'b', 2])
  })
})

test('replaces the originals of files that were taken along, once agreed and unless edited since', async () => {
  const { root, engine, commands, preview, run } = await start({ 'gone.txt': 'x' })
  writeFiles(root, { 'a.txt': 'staged' })
  git(root, 'add', 'a.txt')
  writeFiles(root, { 'a.txt': 'mine', '新.txt': 'mine' })
  rmSync(path.join(root, 'gone.txt'))
  const form = (await engine.projects.worktreesOf(root).create({ source: root, takeChanges: true })).root
  await commands['worktree.list']({ root })
  writeFiles(form, { 'a.txt': 'better', '新.txt': 'better', 'same.txt': 'same', 'last.txt': 'last' })
  writeFiles(root, { '新.txt': 'edited since', 'same.txt': 'same' })
  expect(await preview(form)).toMatchObject({
    obstacles: { land: [{ kind: 'overwrite', files: { items: ['新.txt'] } }] },
    originals: { folder: root, files: { items: ['a.txt', 'gone.txt', 'same.txt'] } },
  })
  expect(await run(form, { replacesOriginals: true })).toEqual({ kind: 'blocked' })
  writeFiles(root, { '新.txt': 'mine' })
  expect(await run(form)).toEqual({ kind: 'blocked' })

  const before = [contentsOf(root), statusOf(root)]
  git(root, 'config', 'branch.main.mergeOptions', '--no-such-option')
  expect(await run(form, { replacesOriginals: true })).toMatchObject({ kind: 'git-failed' })
  expect([contentsOf(root), statusOf(root)]).toEqual(before)
  git(root, 'config', '--unset', 'branch.main.mergeOptions')
  expect(await run(form, { replacesOriginals: true })).toEqual({ kind: 'landed' })
  expect([read(root, 'a.txt'), read(root, '新.txt'), git(root, 'status', '-s')]).toEqual([
    'better',
    'better',
    '',
  ])
})

test('a worktree from a detached HEAD lands on the base that is chosen for it', async () => {
  const { root, engine, commands, state, run, restart } = await start()
  git(root, 'switch', '-q', '--detach')
  const form = (await engine.projects.worktreesOf(root).create({ source: root })).root
  await commands['worktree.list']({ root })
  writeFiles(form, { 'new.txt': 'new' })
  expect(await state(form)).toEqual({ kind: 'no-base', branches: ['main'] })
  await expect(commands['merge.setBase']({ root: form, base: 'x' })).rejects.toMatchObject({
    code: 'bad-ref',
  })
  await commands['merge.setBase']({ root: form, base: 'main' })
  await restart()
  expect(await run(form)).toEqual({ kind: 'landed' })
  expect(head(root, 'main')).toBe(head(form))
})

describe('submodules', () => {
  async function withLibrary() {
    const world = await start()
    const { root, home, engine, commands } = world
    writeFiles(home, { '.gitconfig': GIT_SETTINGS })
    addSubmodule(root)
    const create = () => engine.projects.worktreesOf(root).create({ source: root, submodules: true })
    const form = (await create()).root
    await commands['worktree.list']({ root })
    const [library, own] = [path.join(root, 'lib'), path.join(form, 'lib')]
    function bump(files: Files = {}) {
      commit(library, { 'lib.txt': 'newer\n' })
      commit(root, files, 'Bump')
      return head(library)
    }
    return { ...world, create, form, library, own, bump }
  }

  test('a clean one follows the merge, and goes back with a failed check', async () => {
    const { root, form, own, bump, run, preview } = await withLibrary()
    const [old, newer] = [head(own), bump()]
    writeFiles(form, { 'new.txt': 'new' })
    expect(await run(form, { check: 'cat lib/lib.txt; false' })).toMatchObject({ output: 'newer' })
    expect(head(own)).toBe(old)
    expect(await run(form, { goal: 'update' })).toEqual({ kind: 'updated' })
    expect([head(own), (await preview(form)).submodules]).toEqual([newer, []])
    expect(await run(form)).toEqual({ kind: 'landed' })
    expect(head(root, 'main:lib')).toBe(newer)
  })

  test('a stale pointer is never work, and edits inside are said not to land', async () => {
    const { root, form, own, bump, run, preview, standing, accept, commands } = await withLibrary()
    writeFiles(own, { 'lib.txt': 'edited' })
    expect((await preview(form)).submodules).toEqual([{ kind: 'edits', path: 'lib' }])
    const newer = bump({ 'a.txt': edited('one', 'main') })
    writeFiles(form, { 'a.txt': edited('one', 'form') })
    expect(await run(form, { goal: 'update' })).toEqual({ kind: 'conflicts' })
    await accept(form, 'a.txt', 'second')
    await commands['merge.finish']({ root: form })
    expect(await preview(form)).toMatchObject({
      uncommitted: { count: 0 },
      submodules: [{ kind: 'edits' }, { kind: 'out-of-step' }],
    })
    expect(await standing(form)).toMatchObject({ added: 0, removed: 0 })
    writeFiles(form, { 'new.txt': 'new' })
    expect(await run(form)).toEqual({ kind: 'landed' })
    expect([head(root, 'main:lib'), read(own, 'lib.txt')]).toEqual([newer, 'edited'])
  })

  test('a pointer that the base took back is not put forward again', async () => {
    const { root, form, own, bump, run, preview } = await withLibrary()
    bump()
    await run(form, { goal: 'update' })
    git(root, 'revert', '--no-edit', 'HEAD')
    git(form, 'merge', '-q', 'main')
    expect(head(own)).not.toBe(head(form, 'HEAD:lib'))
    expect((await preview(form)).uncommitted.count).toBe(0)
  })

  test('the side that is chosen for a conflicting pointer is the one committed', async () => {
    const { form, own, bump, run, commands } = await withLibrary()
    commit(own, { 'other.txt': 'by the agent' })
    const [left, newer] = [head(own), bump()]
    expect(await run(form, { goal: 'update' })).toEqual({ kind: 'conflicts' })
    await commands['merge.chooseSide']({ root: form, path: 'lib', side: 'base' })
    expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'updated' })
    expect([head(form, 'HEAD:lib'), head(own)]).toEqual([newer, newer])
    expect(git(own, 'for-each-ref', 'refs/coppice')).toContain(left)
  })

  test('a commit made inside one reaches the project folder and new worktrees', async () => {
    const { root, form, own, library, run, preview, create } = await withLibrary()
    commit(own, { 'lib.txt': 'by the agent' })
    git(root, 'submodule', 'deinit', '-q', 'lib')
    expect((await preview(form)).obstacles.land).toEqual([{ kind: 'submodule-commit', folder: own }])
    git(root, 'submodule', 'update', '-q', '--init')
    expect((await preview(form)).submodules).toEqual([{ kind: 'unpushed', path: 'lib' }])
    expect(await run(form)).toEqual({ kind: 'landed' })
    expect([head(library), git(root, 'status', '-s')]).toEqual([head(own), ''])
    expect(read((await create()).root, 'lib/lib.txt')).toBe('by the agent')

    git(root, 'submodule', 'deinit', '-q', 'lib')
    const without = await create()
    expect([without.hasEmptySubmodules, git(without.root, 'status', '-s')]).toEqual([true, ''])
  })
})

describe('conflicts', () => {
  const gbk = (text: string) =>
    iconv.encode(`第一行，这是结账页面的说明文字。\r\n${text}\r\n最后一行，请不要修改。\r\n`, 'gbk')
  const binary = (byte: number) => Buffer.from([0, byte])

  test('resolves text, binary and deleted files, keeps GBK and CRLF, and lands', async () => {
    const { root, worktree, run, conflicts, accept, commands } = await start({
      '.costrict/settings.json': '{"files": {"encoding": "gbk"}}',
      [PAGE]: gbk('原文'),
      'logo.bin': binary(1),
    })
    const form = await worktree('form')
    writeFiles(form, { [PAGE]: gbk('表单'), 'logo.bin': binary(2), 'a.txt': edited('one', 'form') })
    rmSync(path.join(root, 'a.txt'))
    commit(root, { [PAGE]: gbk('主干'), 'logo.bin': binary(3) })
    const project = bytesUnder(path.join(root, '文档'))

    expect(await run(form, { method: 'squash' })).toEqual({ kind: 'conflicts' })
    expect((await conflicts(form)).conflicts).toMatchObject([
      { path: 'a.txt', isText: false, missing: 'base', isResolved: false },
      { path: 'logo.bin', isText: false, missing: null, isResolved: false },
      { path: PAGE, isText: true, isResolved: false },
    ])
    for (const [file, side] of [
      ['a.txt', 'base'],
      ['a.txt', 'own'],
      ['logo.bin', 'base'],
    ] as const)
      await commands['merge.chooseSide']({ root: form, path: file, side })
    await expect(commands['merge.finish']({ root: form })).rejects.toMatchObject({
      code: 'conflicts-left',
      detail: PAGE,
    })
    await accept(form, PAGE, 'both')
    expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'updated' })
    expect(bytesUnder(path.join(root, '文档'))).toEqual(project)

    expect(await run(form, { method: 'squash' })).toEqual({ kind: 'landed' })
    expect(readFileSync(path.join(root, PAGE))).toEqual(gbk('表单\r\n主干'))
    expect(readFileSync(path.join(root, 'logo.bin'))).toEqual(binary(3))
    expect(read(root, 'a.txt')).toBe(edited('one', 'form'))
  })

  test('a rebase stops at each commit that conflicts, with the base first', async () => {
    const { root, worktree, run, conflicts, accept, commands } = await start()
    const form = await worktree('form')
    commit(form, { 'a.txt': edited('one', 'form') }, 'First')
    writeFiles(form, { [PAGE]: edited('one', 'form') })
    commit(root, { 'a.txt': edited('one', 'main'), [PAGE]: edited('one', 'main') }, 'Moved on')

    expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'conflicts' })
    expect(await conflicts(form)).toMatchObject({
      name: 'form',
      first: 'base',
      conflicts: [{ path: 'a.txt' }],
    })
    await commands['merge.chooseSide']({ root: form, path: 'a.txt', side: 'own' })
    expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'conflicts' })
    await accept(form, PAGE, 'first')
    expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'updated' })
    expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'landed' })
    expect(subjects(root)).toEqual(['First', 'Moved on', 'Start'])
    expect([read(root, 'a.txt'), read(root, PAGE)]).toEqual([edited('one', 'form'), edited('one', 'main')])
  })

  test.each(['merge', 'rebase'] as const)(
    'aborting a %s after a restart restores everything',
    async (method) => {
      const { root, worktree, run, restart, standing } = await start({
        'gone.txt': 'x',
        'dir/x': 'x',
        'quiet.txt': 'x',
      })
      const form = await worktree('form')
      git(root, 'config', 'core.autocrlf', 'input')
      writeFiles(form, { 'a.txt': edited('one', 'staged'), 'added.txt': 'staged' })
      git(form, 'add', '-A')
      git(form, 'update-index', '--assume-unchanged', 'quiet.txt')
      for (const name of ['gone.txt', 'dir']) rmSync(path.join(form, name), { recursive: true })
      writeFiles(form, {
        'a.txt': edited('one', 'form'),
        '新.txt': 'a\r\nb\r\n',
        '.env': 'secret',
        dir: 'a file',
        'quiet.txt': 'mine',
      })
      symlinkSync('a.txt', path.join(form, 'link'))
      commit(root, { 'a.txt': edited('one', 'main'), 'base/new.txt': 'base', '.gitignore': '' })
      const before = stateOf(form)

      expect(await run(form, { goal: 'update', method })).toEqual({ kind: 'conflicts' })
      writeFiles(form, { 'a.txt': 'half resolved', 'scratch.txt': 'by the agent' })
      git(form, 'add', '-A')
      const commands = await restart()
      expect((await standing(form)).isUnfinished).toBe(true)
      const { setAside } = await commands['merge.abort']({ root: form })
      expect(read(form, 'scratch.txt')).toBe('by the agent')
      rmSync(path.join(form, 'scratch.txt'))
      expect(stateOf(form)).toEqual(before)
      expect(git(form, 'show', `${setAside}:a.txt`)).toBe('half resolved')
    },
  )

  test('an abort keeps later work, and asks before it discards any in a merged file', async () => {
    const { root, worktree, run, commands } = await start({ 'b.txt': 'b', 'c.txt': 'c' })
    const form = await worktree('form')
    writeFiles(form, { 'a.txt': edited('one', 'form'), 'draft.txt': 'draft' })
    commit(root, { 'a.txt': edited('one', 'main'), [PAGE]: 'main' })
    await run(form)
    const later = { 'feature.js': 'new', 'b.txt': 'later', 'draft.txt': 'more' }
    writeFiles(form, { ...later, 'a.txt': 'resolved', [PAGE]: 'later' })
    rmSync(path.join(form, 'c.txt'))
    const waiting = stateOf(form)
    expect(await commands['merge.abort']({ root: form })).toEqual({ kind: 'would-discard', files: [PAGE] })
    expect(stateOf(form)).toEqual(waiting)
    expect(await commands['merge.abort']({ root: form, discard: [PAGE] })).toMatchObject({ kind: 'aborted' })
    for (const [file, text] of Object.entries({ ...later, 'a.txt': edited('one', 'form'), [PAGE]: LINES }))
      expect(read(form, file)).toBe(text)
    expect(existsSync(path.join(form, 'c.txt'))).toBe(false)
  })

  test('a rebase is said to be able to stop, and work from an earlier stop survives its abort', async () => {
    const { root, worktree, run, preview, accept, commands } = await start()
    const form = await worktree('form')
    commit(form, { 'a.txt': edited('one', 'form') })
    commit(root, { 'a.txt': edited('one', 'main') })
    expect((await preview(form)).mayRebaseStop).toBe(false)
    commit(form, { 'a.txt': LINES })
    expect(await preview(form)).toMatchObject({ conflicts: [], mayRebaseStop: true })
    expect(await run(form, { method: 'rebase' })).toEqual({ kind: 'conflicts' })
    writeFiles(form, { 'feature.js': 'new' })
    await accept(form, 'a.txt', 'first')
    expect(await commands['merge.finish']({ root: form })).toEqual({ kind: 'conflicts' })
    expect(await commands['merge.abort']({ root: form })).toMatchObject({ files: ['feature.js'] })
    expect(git(form, 'status', '--porcelain')).toBe('?? feature.js\n')
  })

  test('a merge that was finished with git cannot be aborted over its commit', async () => {
    const { root, worktree, run, commands, state } = await start()
    const form = await worktree('form')
    writeFiles(form, { 'a.txt': edited('one', 'form') })
    commit(root, { 'a.txt': edited('one', 'main') })
    await run(form)
    commit(form, { 'a.txt': 'by hand' })
    await expect(commands['merge.abort']({ root: form })).rejects.toMatchObject({ code: 'no-merge' })
    expect([(await state(form)).kind, read(form, 'a.txt')]).toEqual(['preview', 'by hand'])
  })

  test('reads the stored record of version 1', () => {
    const sample = JSON.parse(read(samplePath('merge-v1.json')))
    expect(recordSchema.parse(sample)).toEqual(sample)
  })
})

test('pushes and opens a pull request through gh, or says what is missing', async () => {
  const [bin, remote] = [scratchFolder(), scratchFolder()]
  const { root, worktree, preview, commands } = await start({}, { PATH: `${bin}:${process.env.PATH}` })
  const form = await worktree('form')
  commit(form, { 'a.txt': 'a' }, 'First')
  writeFiles(form, { 'new.txt': 'new' })
  const draft = async () => commands['merge.draftPullRequest']({ root: form })
  expect(await draft()).toEqual({ lacks: 'remote' })
  git(remote, 'init', '-q', '--bare')
  git(root, 'remote', 'add', 'origin', remote)
  script(path.join(bin, 'gh'), 'exit 127')
  expect(await draft()).toEqual({ lacks: 'gh' })

  script(path.join(bin, 'gh'), `printf '%s\\n' "$@" > '${bin}/args'; echo https://example.test/shop/pull/7`)
  expect(await draft()).toMatchObject({ remote: 'origin', branch: 'form', title: 'First' })
  const request = {
    root: form,
    token: (await preview(form)).token,
    message: 'Rest',
    title: '结账 $(x)',
    body: '- one',
  }
  expect(await commands['merge.openPullRequest'](request)).toEqual({
    kind: 'opened',
    url: 'https://example.test/shop/pull/7',
  })
  expect(read(bin, 'args')).toBe('pr\ncreate\n--base=main\n--head=form\n--title=结账 $(x)\n--body=- one\n')
  expect(git(remote, 'show', 'form:new.txt')).toBe('new')
})
