import { existsSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import type { Hunk } from '#contract/review'
import { commitAll } from '../../support/repository'
import { startReview } from '../../support/review'
import { writeFiles } from '../../support/scratch'

const SESSION = { kind: 'session' } as const
const UNCOMMITTED = { kind: 'uncommitted' } as const

function hunk(start: number, beforeEnd: number, afterEnd: number): Hunk {
  return { before: { start, end: beforeEnd }, after: { start, end: afterEnd } }
}

test.each([
  ['changed the next line', 'a\nB\nmine\nd\n', hunk(1, 3, 3), 'a\nb\nmine\nd\n'],
  ['changed the line before', 'mine\nB\nc\nd\n', hunk(0, 2, 2), 'mine\nb\nc\nd\n'],
  ['added a line', 'a\nB\nmine\nc\nd\n', hunk(1, 2, 3), 'a\nb\nmine\nc\nd\n'],
  ['removed a line', 'a\nB\nd\n', hunk(1, 3, 2), 'a\nb\nd\n'],
])('only the agent’s part of a hunk is reverted where the user %s', async (_, edited, range, expected) => {
  const { root, agentWrites, revertHunk, bytes } = await startReview({ 'a.txt': 'a\nb\nc\nd\n' })
  await agentWrites({ 'a.txt': 'a\nB\nc\nd\n' })
  for (const scope of [SESSION, { kind: 'turn' }] as const) {
    writeFiles(root, { 'a.txt': edited })
    expect(await revertHunk(scope, 'a.txt', range)).toBeNull()
    expect(bytes('a.txt').toString()).toBe(expected)
  }
})

test('the user’s line is still theirs after the agent has written the file again', async () => {
  const { root, agentWrites, revertHunk, bytes } = await startReview({ 'a.txt': 'a\nb\nc\n' })
  await agentWrites({ 'a.txt': 'A\nb\nc\n' })
  writeFiles(root, { 'a.txt': 'A\nmine\nc\n' })
  await agentWrites({ 'a.txt': 'A\nmine\nC\n' })
  expect(await revertHunk(SESSION, 'a.txt', hunk(0, 3, 3))).toBeNull()
  expect(bytes('a.txt').toString()).toBe('a\nmine\nc\n')
})

test('a revert that would remove the user’s lines waits to be confirmed, and the agent’s own does not', async () => {
  const { root, agentWrites, revertHunk, bytes } = await startReview({ 'a.txt': 'a\nb\nc\n' })
  commitAll(root)
  await agentWrites({ 'a.txt': 'A\nb\nC\n', 'new.txt': 'new\n' })
  writeFiles(root, { 'a.txt': 'A, mine\nb\nC\n', 'notes.txt': 'one\ntwo\n' })

  for (const scope of [SESSION, UNCOMMITTED])
    expect(await revertHunk(scope, 'a.txt', hunk(0, 1, 1))).toEqual({ lines: 1, deletesFile: false })
  expect(await revertHunk(UNCOMMITTED, 'a.txt', hunk(2, 3, 3))).toBeNull()
  expect(bytes('a.txt').toString()).toBe('A, mine\nb\nc\n')
  await revertHunk(SESSION, 'a.txt', hunk(0, 1, 1), true)
  expect(bytes('a.txt').toString()).toBe('a\nb\nc\n')

  expect(await revertHunk(UNCOMMITTED, 'notes.txt', hunk(0, 0, 2))).toEqual({ lines: 2, deletesFile: true })
  expect(await revertHunk(UNCOMMITTED, 'new.txt', hunk(0, 0, 1))).toBeNull()
  expect(['notes.txt', 'new.txt'].map((name) => existsSync(path.join(root, name)))).toEqual([true, false])
})
