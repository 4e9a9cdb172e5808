import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import type { CommandInput } from '#contract/commands'
import { selectDefaultFiles } from '../../../src/renderer/features/changes/commit-defaults'
import { makeWorld, startEngine, until } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { commitAll, git } from '../../support/repository'
import { cleanEnvironment, writeFiles } from '../../support/scratch'
import { done } from '../../support/steps'
import { edit, write } from '../../support/undo'
import { GIT_SETTINGS, textOf } from '../../support/worktrees'

const LINES = 'one\r\ntwo\r\nthree\r\nfour\r\nfive\r\nsix\r\nseven\r\n'
const shouting = (...words: string[]) =>
  words.reduce((text, word) => text.replace(word, word.toUpperCase()), LINES)

async function start(folder = '') {
  const files = Object.fromEntries(['a', 'b', 'c'].map((name) => [path.join(folder, `${name}.txt`), LINES]))
  const world = await makeWorld(files)
  const { root: top, home } = world
  commitAll(top)
  writeFiles(home, { '.gitconfig': GIT_SETTINGS })
  const root = path.join(top, folder)
  const started = await startEngine({ ...world, root }, { allowedTools: ['Edit'] })
  function hook(body: string) {
    writeFiles(top, { '.git/hooks/pre-commit': `#!/bin/sh\n${body}\n` })
    chmodSync(path.join(top, '.git/hooks/pre-commit'), 0o755)
  }
  return { ...world, ...started, root, hook }
}

async function startMerge(own: Record<string, string>, base: Record<string, string>) {
  const started = await start()
  const { root, commands, events } = started
  const form = path.join(scratchFolder(), 'form')
  git(root, 'worktree', 'add', '-q', '-b', 'form', form)
  await commands['worktree.list']({ root })
  writeFiles(form, own)
  writeFiles(root, base)
  commitAll(root, 'Move on')
  const at = { root: form }
  async function preview() {
    const state = await commands['merge.state'](at)
    return state.kind === 'preview' ? state.preview : expect.unreachable(state.kind)
  }
  async function run(options: Partial<CommandInput<'merge.run'>> = {}) {
    const { token } = await preview()
    return commands['merge.run']({ ...at, token, goal: 'land', method: 'merge', message: 'Work', ...options })
  }
  const checking = () => until(() => events.some((one) => one.type === 'merge-progress' && one.output))
  return { ...started, form, at, preview, run, checking }
}

describe('what is saved during a merge', () => {
  test.each([
    ['stopped', 'merge'],
    ['check-failed', 'rebase'],
  ] as const)('stays when it ends as %s', async (kind, method) => {
    const { form, at, home, run, preview, checking, commands } = await startMerge(
      { 'a.txt': shouting('one') },
      { 'a.txt': shouting('four'), 'b.txt': shouting('one', 'four'), 'base.txt': 'base', 'new.txt': 'base' },
    )
    const before = git(form, 'rev-parse', 'HEAD')
    const running = run({ method, check: `echo on; until test -f '${home}/end'; do sleep 0.05; done; false` })
    await checking()
    writeFiles(form, {
      'a.txt': shouting('one', 'four', 'seven'),
      'b.txt': shouting('one').replace('four', 'mine'),
      'new.txt': 'mine',
      '笔记/notes.md': 'mine',
    })
    rmSync(path.join(form, 'c.txt'))
    if (kind === 'stopped') await commands['merge.stop'](at)
    else writeFiles(home, { end: '' })

    expect(await running).toMatchObject({ kind, files: expect.arrayContaining(['a.txt', '笔记/notes.md']) })
    expect(['a.txt', 'b.txt', 'new.txt', '笔记/notes.md'].map((file) => textOf(form, file))).toEqual([
      shouting('one', 'seven'),
      LINES.replace('four', 'mine'),
      'mine',
      'mine',
    ])
    expect(['base.txt', 'c.txt'].filter((file) => existsSync(path.join(form, file)))).toEqual([])
    expect([git(form, 'rev-parse', 'HEAD'), git(form, 'diff', '--cached')]).toEqual([before, ''])
    expect((await preview()).leftOut.items).toEqual(['new.txt', '笔记/notes.md'])
  })

  test('stays when it was saved while the commit hook ran', async () => {
    const { form, run, hook } = await startMerge({ 'a.txt': shouting('one') }, { 'b.txt': shouting('four') })
    hook('echo mine >> b.txt')
    expect(await run()).toEqual({ kind: 'moved' })
    expect(textOf(form, 'b.txt')).toBe(`${LINES}mine\n`)
  })

  test('stays in a merged file through an abort', async () => {
    const { form, at, run, commands } = await startMerge(
      { 'a.txt': 'own' },
      { 'a.txt': 'base', 'b.txt': shouting('one') },
    )
    await run()
    writeFiles(form, { 'b.txt': shouting('one', 'six') })
    expect(await commands['merge.abort'](at)).toMatchObject({ kind: 'aborted', files: ['b.txt'] })
    expect([textOf(form, 'a.txt'), textOf(form, 'b.txt')]).toEqual(['own', shouting('six')])
  })
})

test.each(['merge', 'rebase'] as const)(
  'a file made while a %s is resolved is merged only if chosen',
  async (method) => {
    const { root, form, at, run, preview, commands } = await startMerge(
      { 'a.txt': 'own' },
      { 'a.txt': 'base' },
    )
    await run({ method })
    writeFiles(form, { 'a.txt': 'both', 'a.txt.orig': 'stray', 'helper.txt': 'needed' })
    expect(await commands['merge.finish'](at)).toEqual({ kind: 'updated' })
    expect(await preview()).toMatchObject({ uncommitted: { count: 0 }, leftOut: { count: 2 } })

    await commands['merge.include']({ ...at, paths: ['helper.txt'] })
    expect(await run({ method })).toEqual({ kind: 'merged' })
    expect(git(root, 'ls-files')).toBe('a.txt\nb.txt\nc.txt\nhelper.txt\n')
    expect(git(form, 'status', '--short')).toBe('?? a.txt.orig\n')
  },
)

test('a rebase that was cut off between two stops is put back, and not finished without a commit', async () => {
  const { root, form, at, run, commands } = await startMerge({ 'a.txt': 'own' }, { 'a.txt': 'base' })
  await run({ method: 'rebase' })
  rmSync(path.join(root, '.git/worktrees/form/rebase-merge/stopped-sha'))
  expect(await commands['merge.state'](at)).toEqual({ kind: 'interrupted' })
  await commands['merge.abort']({ ...at, discard: ['a.txt'] })
  expect([git(form, 'status', '--short'), textOf(form, 'a.txt')]).toEqual([' M a.txt\n', 'own'])
})

test.skipIf(process.platform === 'win32')(
  'a rebase that a closed pipe ended as it began its next commit is put back, with that commit’s work',
  async () => {
    const { root, home, form, at, run, commands } = await startMerge({ 'a.txt': 'own' }, { 'a.txt': 'base' })
    commitAll(form)
    writeFiles(form, { 'b.txt': 'uncommitted' })
    await run({ method: 'rebase' })
    await commands['merge.chooseSide']({ ...at, path: 'a.txt', side: 'own' })
    // This is what git meets when Coppice has been killed: nobody reads its progress line.
    const line = 'read go; git add a.txt; exec git -c core.editor=true rebase --continue >/dev/null'
    const continuing = spawn('sh', ['-c', line], { cwd: form, env: cleanEnvironment(home) })
    await once(continuing.stderr.destroy(), 'close')
    continuing.stdin.end('\n')
    await once(continuing, 'exit')

    expect(await commands['merge.state'](at)).toEqual({ kind: 'interrupted' })
    await commands['merge.abort']({ ...at, discard: ['a.txt'] })
    expect([textOf(form, 'a.txt'), textOf(form, 'b.txt'), textOf(root, 'a.txt')]).toEqual([
      'own',
      'uncommitted',
      'base',
    ])
  },
)

test('a merge whose state cannot be read is not taken for finished', async () => {
  const { root, form, at, run, commands } = await startMerge({ 'a.txt': 'own' }, { 'a.txt': 'base' })
  await run()
  const state = path.join(root, '.git/worktrees/form/MERGE_HEAD')
  renameSync(state, `${state}.kept`)
  // Unlike a file's mode, a link to itself also stops root from reading.
  symlinkSync(state, state)
  await expect(commands['merge.state'](at)).rejects.toThrow(/MERGE_HEAD/)
  renameSync(`${state}.kept`, state)
  await commands['merge.abort'](at)
  expect([git(form, 'status', '--short'), textOf(form, 'a.txt')]).toEqual([' M a.txt\n', 'own'])
})

test.each(['', 'web'])(
  'files are clean after a hook has formatted and staged them, in "%s"',
  async (folder) => {
    const { root, commands, open, hook } = await start(folder)
    hook(`cd './${folder}'; for f in a.txt new.txt b.txt; do echo tidy >> $f; git add $f; done`)
    writeFiles(root, { 'a.txt': 'a\n', 'new.txt': 'new\n', 'c.txt': 'staged\n' })
    git(root, 'add', 'c.txt')
    const request = { ...(await open()).at, paths: ['a.txt', 'new.txt'], message: 'Tidy' }
    expect(await commands['commit.make'](request)).toEqual({ ok: true })
    expect([git(root, 'status', '--short'), git(root, 'show', 'HEAD:./a.txt')]).toEqual([
      'M  c.txt\n',
      'a\ntidy\n',
    ])
  },
)

test('the user’s staged hunks and own files are not ticked for a commit, and stay as they were', async () => {
  const { root, model, commands, open } = await start('web')
  writeFiles(root, { 'a.txt': shouting('one'), 'notes.md': 'mine' })
  git(root, 'add', 'a.txt')
  const session = await open()
  model.script(edit('a.txt', 'six', 'SIX'), edit('b.txt', 'six', 'SIX'), edit('c.txt', 'six', 'SIX'))
  model.script(write('new.txt', 'new'), done)
  await session.run()
  git(root, 'add', 'c.txt')
  writeFiles(root, { 'c.txt': shouting('six', 'seven') })

  const { files } = await commands['changes.list']({ ...session.at, scope: { kind: 'uncommitted' } })
  const paths = [...selectDefaultFiles(files, files)]
  expect(paths).toEqual(['b.txt', 'new.txt'])
  await commands['commit.make']({ ...session.at, paths, message: 'Shout' })
  expect(git(root, 'status', '--short')).toBe('MM a.txt\nMM c.txt\n?? notes.md\n')
})

test('a trial whose second worktree cannot be made leaves none', async () => {
  const { root, home, commands, open } = await start()
  // The filter passes once, for the first checkout.
  git(root, 'config', 'filter.once.smudge', `mkdir '${home}/used' && cat`)
  git(root, 'config', 'filter.once.clean', 'cat')
  git(root, 'config', 'filter.once.required', 'true')
  writeFiles(root, { '.git/info/attributes': 'a.txt filter=once\n' })
  const trial = { ...(await open()).at, text: 'Try', models: [null, null], setup: 'sleep 600' }
  await expect(commands['worktree.start'](trial)).rejects.toMatchObject({ code: 'git-failed' })
  expect(existsSync(path.join(home, 'used'))).toBe(true)
  expect((await commands['worktree.list']({ root })).worktrees).toHaveLength(1)
  expect(git(root, 'branch', '--list', 'coppice/*')).toBe('')
})
