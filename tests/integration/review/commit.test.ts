import { chmodSync, existsSync, renameSync, rmSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { until } from '../../support/engine'
import { messageText } from '../../support/model-server'
import { commitAll, git } from '../../support/repository'
import { startReview } from '../../support/review'
import { writeFiles } from '../../support/scratch'

async function startRepository(hook?: string) {
  const started = await startReview({
    'a.txt': 'a\n',
    'staged.txt': 's\n',
    'gone.txt': 'g\n',
    'old.txt': 'o\n',
  })
  const { root, commands, session } = started
  commitAll(root, 'feat: start')
  git(root, 'config', 'user.name', 'Test')
  git(root, 'config', 'user.email', 'test@example.com')
  writeFiles(root, { 'a.txt': 'A\n', 'staged.txt': 'S\n', '新[1].txt': 'n\n', '新1.txt': 'not chosen\n' })
  git(root, 'add', 'staged.txt')
  if (hook) {
    writeFiles(root, { '.git/hooks/pre-commit': `#!/bin/sh\n${hook}\n` })
    chmodSync(path.join(root, '.git/hooks/pre-commit'), 0o755)
  }
  const commit = async (...paths: string[]) =>
    commands['commit.make']({ ...session.at, paths, message: '#1 修复\n\nWhy' })
  return { ...started, commit, status: () => git(root, '-c', 'core.quotePath=false', 'status', '--short') }
}

test('only the chosen files are committed, hooks run, and what else is staged stays staged', async () => {
  const { root, commit, status } = await startRepository('touch .git/hook-ran')
  rmSync(path.join(root, 'gone.txt'))
  renameSync(path.join(root, 'old.txt'), path.join(root, 'new.txt'))

  expect(await commit('a.txt', '新[1].txt', 'gone.txt', 'new.txt')).toEqual({ ok: true })
  expect(status()).toBe('M  staged.txt\n?? 新1.txt\n')
  expect(git(root, 'log', '-1', '--format=%B').trim()).toBe('#1 修复\n\nWhy')
  expect(existsSync(path.join(root, '.git/hook-ran'))).toBe(true)
  await expect(commit('a.txt')).rejects.toMatchObject({ code: 'not-uncommitted' })
})

test('a refused commit gives the words of the hook and leaves the index as it was', async () => {
  const { root, commit, status } = await startRepository('echo "lint: 2 problems" >&2; exit 1')
  const before = [status(), git(root, 'ls-files', '--stage')]
  expect(await commit('a.txt', '新[1].txt')).toEqual({
    ok: false,
    reason: 'refused',
    output: 'lint: 2 problems',
  })
  expect([status(), git(root, 'ls-files', '--stage')]).toEqual(before)
})

test('a commit can be stopped while its hook runs', async () => {
  const { root, commands, commit, status } = await startRepository('touch .git/hook-ran; sleep 60')
  const before = status()
  const committing = commit('新[1].txt')
  await until(() => existsSync(path.join(root, '.git/hook-ran')))
  await commands['commit.stop']({ root })
  expect(await committing).toMatchObject({ ok: false, reason: 'aborted' })
  expect(status()).toBe(before)
  expect(existsSync(path.join(root, '.git/index.lock'))).toBe(false)
})

test('the first commit of a repository can be made', async () => {
  const { root, commands, session } = await startReview({ 'a.txt': 'a\n', 'b.txt': 'b\n' })
  git(root, 'init', '-q')
  git(root, 'config', 'user.name', 'Test')
  git(root, 'config', 'user.email', 'test@example.com')
  expect(await commands['commit.make']({ ...session.at, paths: ['a.txt'], message: 'Start' })).toEqual({
    ok: true,
  })
  expect(git(root, 'status', '--short')).toBe('?? b.txt\n')
})

test('the model suggests a message outside the conversation, and its failure harms nothing', async () => {
  const { model, commands, session } = await startRepository()
  model.script({ text: '```\nfix: capitalise a\n```' }, { status: 500, body: { error: { message: 'down' } } })
  const ask = async () => commands['commit.suggest']({ ...session.at, paths: ['a.txt'] })

  expect(await ask()).toEqual({ ok: true, message: 'fix: capitalise a' })
  const { messages } = model.requests[0]!
  expect(messages.map(({ role }) => role)).toEqual(['system', 'user'])
  expect(messageText(messages[1]!)).toMatch(/feat: start[^]*-a\n\+A/)
  expect(messageText(messages[1]!)).not.toContain('staged.txt')
  expect(await ask()).toMatchObject({ ok: false, failure: { kind: 'server' } })
  expect(session.numbered().filter(({ event }) => event.type === 'entry')).toEqual([])
})
