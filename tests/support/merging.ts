import { chmodSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { expect } from 'vitest'
import type { CommandInput } from '#contract/commands'
import { findConflictBlocks, resolveBlock } from '../../src/renderer/features/merging/conflict-blocks'
import { makeWorld, startEngine } from './engine'
import { scratchFolder } from './folder'
import { commitAll, git } from './repository'
import { writeFiles } from './scratch'
import { filesUnder } from './stored'

export type Files = Record<string, string | Buffer>

export const LINES = 'one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n'
export const PAGE = '文档/结账 页.txt'
export const edited = (from: string, to: string) => LINES.replace(from, to)
export const read = (folder: string, file: string) => readFileSync(path.join(folder, file), 'utf8')
export const head = (folder: string, name = 'HEAD') => git(folder, 'rev-parse', name).trim()
export const subjects = (folder: string) =>
  git(folder, 'log', '--topo-order', '--format=%s', 'main').trim().split('\n')

export function commit(folder: string, files: Files, message = 'Change') {
  writeFiles(folder, files)
  git(folder, 'add', '-A')
  git(folder, 'commit', '-q', '-m', message)
}

export function bytesUnder(folder: string) {
  return Object.fromEntries(filesUnder(folder).map((file) => [file, readFileSync(file, 'base64')]))
}

/** All that a user could notice about a checkout. */
export function readCheckout(folder: string) {
  const asked = [
    ['status', '--porcelain=v2', '--branch'],
    ['ls-files', '--stage'],
    ['for-each-ref'],
    ['status'],
  ]
  return { files: bytesUnder(folder), git: asked.map((args) => git(folder, ...args)) }
}

export function script(file: string, body: string) {
  writeFileSync(file, `#!/bin/sh\n${body}\n`)
  chmodSync(file, 0o755)
}

export async function startMerging(files: Files = {}, variables?: Record<string, string>) {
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
  async function conflictStatus(at: string) {
    return (await running.commands['merge.conflictStatus']({ root })).statuses.find((one) => one.root === at)!
  }
  async function restart() {
    await running.engine.close()
    running = await startEngine(world)
    await running.commands['worktree.list']({ root })
    return running.commands
  }
  return { ...world, ...running, worktree, state, preview, conflicts, run, accept, conflictStatus, restart }
}
