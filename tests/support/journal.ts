import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import type { EntryOf } from '#contract/entries'
import { type FileState } from '#contract/journal'
import type { RunOptions } from '#contract/launch'
import { BlobStore } from '../../src/main/system/storage/blobs'
import { makeWorld, startEngine, until, type World } from './engine'
import { call, type ScriptStep } from './model-server'

export const GIT = 'git -c user.name=Test -c user.email=test@example.com'

export const bashCall = (command: string, more = {}) => ({ calls: [call('Bash', { command, ...more })] })

/** In the scratch HOME of the running test file. Sessions add it, or the sandbox would keep commands out. */
function makeGatesFolder() {
  const folder = path.join(os.homedir(), 'gates')
  mkdirSync(path.join(folder, 'node_modules', 'gates'), { recursive: true })
  return folder
}

/** Holds a command half way, from outside the project. The journal leaves out a folder of dependencies. */
export function makeGate() {
  const folder = mkdtempSync(path.join(makeGatesFolder(), 'node_modules', 'gates', 'gate-'))
  return {
    wait: `touch ${folder}/reached; until [ -e ${folder}/open ]; do sleep 0.01; done`,
    reached: () => until(() => existsSync(path.join(folder, 'reached'))),
    open: () => writeFileSync(path.join(folder, 'open'), ''),
  }
}

/** A session that may edit and run unasked, and what its journal says in short. */
export async function journalIn(world: World, options: RunOptions = {}) {
  const { root, model, home } = world
  const started = await startEngine(world, {
    allowedTools: ['Read', 'Edit', 'Bash'],
    addDirs: [makeGatesFolder()],
    ...options,
  })
  const session = await started.open()
  const stored = (...names: string[]) => path.join(home, '.costrict', 'coppice', ...names)
  const blobs = new BlobStore(stored('blobs'))

  async function shown(state: FileState) {
    if (!state || state.kind === 'folder') return state && '/'
    const content = await blobs.get(state.hash)
    if (!content) throw new Error(`${state.hash} is not in the store`)
    return (state.kind === 'link' ? '-> ' : '') + content.toString('latin1')
  }

  /** `files` has `[before, after, uncertain?]` by path: a file's content, `/` for a folder, or `null`. */
  async function summary(entries: EntryOf<'changes'>[]) {
    const files: Record<string, (string | null)[]> = {}
    for (const { path: file, before, after, uncertain } of entries.flatMap((entry) => entry.files)) {
      const doubt = uncertain ? [uncertain] : []
      files[path.relative(root, file)] = [await shown(before), await shown(after), ...doubt]
    }
    const gaps = entries.flatMap((entry) => entry.gaps)
    const named = gaps.map((gap) =>
      gap.path ? `${gap.reason} ${path.relative(root, gap.path)}` : gap.reason,
    )
    return { files, gaps: named.sort() }
  }

  /** Plays a turn and gives what it logged. */
  async function turn(...steps: ScriptStep[]) {
    const earlier = session.entries('changes').length
    model.script(...steps, { text: 'Done.' })
    await session.run()
    return summary(session.entries('changes').slice(earlier))
  }

  return {
    ...world,
    ...started,
    world,
    session,
    stored,
    blobs,
    shown,
    summary,
    turn,
    /** For what the sandbox would stop: the user lets the command out. */
    runOutside: async (command: string) => {
      const played = turn(bashCall(command, { dangerouslyDisableSandbox: true }))
      await session.decide('once')
      return played
    },
    run: (command: string, more = {}) => turn(bashCall(command, more)),
    logged: (by: EntryOf<'changes'>['by']) =>
      summary(session.entries('changes').filter((entry) => entry.by === by)),
    at: (name: string) => path.join(root, name),
  }
}

export async function journalOn(files: Record<string, string | Buffer> = {}) {
  return journalIn(await makeWorld(files))
}

/** Enough of them to be packed and to be worth a manifest. */
export function manyFiles(count = 300) {
  return Object.fromEntries(Array.from({ length: count }, (_, n) => [`many/${n % 7}/${n}.txt`, `file ${n}`]))
}
