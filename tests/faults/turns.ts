import assert from 'node:assert/strict'
import { existsSync, linkSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { defaultChoice, type RestoreTarget } from '#contract/restores'
import { sha256 } from '../../src/main/system/storage/blobs'
import { call } from '../support/model-server'
import { commitAll } from '../support/repository'
import { writeFiles } from '../support/scratch'
import { type App, type Places, type Scenario, treeOf, version } from './world'

const read = (file_path: string) => call('Read', { file_path })
const write = (file_path: string, content: string) => call('Write', { file_path, content })
const bash = (command: string, more = {}) => call('Bash', { command, ...more })

const FILE_STEPS = [
  { calls: ['edited.txt', 'linked.txt', '文档/说明.txt'].map(read) },
  {
    text: 'Writing.',
    calls: [
      write('new/deep/made.txt', version('made')),
      call('Edit', { file_path: 'edited.txt', old_string: 'old', new_string: 'edited', replace_all: true }),
      write('linked.txt', version('short', 1)),
      write('文档/说明.txt', version('longer', 9)),
    ],
  },
]
const COMMAND_STEPS = [
  { calls: [bash('echo first >> runs')] },
  { calls: [bash('echo job >> runs; setsid sleep 600 & sleep 600', { run_in_background: true })] },
  { calls: [bash('echo second >> runs; sleep 0.3'), write('beside-job.txt', version('beside'))] },
]
const MOVING_STEP = {
  calls: [bash('mv moved.txt new/; rm -r gone; ln -s edited.txt link; chmod +x edited.txt')],
}

const DELETING_STEPS = [
  { calls: [bash('rm moved.txt && sleep 0.1')] },
  { calls: [bash('rm -r data gone')] },
  { calls: [bash('rm large.bin')] },
  { calls: [bash('mv edited.txt renamed.txt && sleep 0.1')] },
]

const saveTree = ({ folder, root }: Places) => writeFiles(folder, { tree: JSON.stringify(treeOf(root)) })

/** Undoes the one turn, by the default choice unless `ticksAll`. */
async function assertUndoable(app: App, ticksAll: boolean) {
  const at = await app.session()
  const preview = await app.commands['restore.preview']({ ...at, target: { kind: 'turn' } })
  if (preview) {
    const all = ticksAll && { items: preview.items.map(({ id }) => id) }
    await app.commands['restore.apply']({ ...at, ...defaultChoice(preview), ...all })
  }
  const before = JSON.parse(readFileSync(path.join(app.folder, 'tree'), 'utf8'))
  const now = treeOf(app.root)
  const differing = Object.keys({ ...before, ...now }).filter((name) => before[name] !== now[name])
  assert.equal(differing.join(', '), '', `not undone: ${differing.join(', ')}`)
}

export function arrangeProject({ root }: Places) {
  const names = ['edited.txt', 'linked.txt', '文档/说明.txt', 'moved.txt', 'gone/one.txt', 'gone/two.txt']
  writeFiles(root, Object.fromEntries(names.map((name) => [name, version('old')])))
  // A file with a second name has to be written in place.
  linkSync(path.join(root, 'linked.txt'), path.join(root, '../twin.txt'))
  commitAll(root)
}

function turnOf(steps: typeof FILE_STEPS, isSandboxed = true): Scenario {
  return {
    arrange(places) {
      arrangeProject(places)
      const settings = JSON.stringify({ sandbox: { enabled: isSandboxed } })
      writeFiles(places.home, { '.costrict/settings.json': settings })
      saveTree(places)
    },
    async play(app) {
      assert.equal((await app.turn(steps)).outcome, 'done')
      for (const entry of app.entries) if (entry.type === 'result') assert.equal(entry.status, 'ok')
    },
    async recover(app) {
      const before = treeOf(app.root)
      const at = await app.session()
      const goOn = existsSync(app.shown) ? () => app.commands['session.continue'](at) : undefined
      assert.equal((await app.turn([], goOn)).outcome, 'done')
      assert.deepEqual(treeOf(app.root), before, 'going on ran a call')
      const runs = (before.runs ?? '').split('\n').filter(Boolean)
      assert.deepEqual(runs, [...new Set(runs)], 'a command ran twice')
      // What changes while a job runs is not ticked by default.
      await assertUndoable(app, steps === COMMAND_STEPS)
    },
  }
}

export async function restore(app: App, target: RestoreTarget) {
  const at = await app.session()
  const preview = await app.commands['restore.preview']({ ...at, target })
  return preview && app.commands['restore.apply']({ ...at, ...defaultChoice(preview) })
}

export async function changeProject(app: App) {
  const before = treeOf(app.root)
  await app.turn([...FILE_STEPS, MOVING_STEP])
  return { before, after: treeOf(app.root) }
}

function undoThat(isFinished: boolean): Scenario {
  return {
    arrange: arrangeProject,
    prepare: async (app) => writeFiles(app.folder, { trees: JSON.stringify(await changeProject(app)) }),
    play: async (app) => assert.deepEqual((await restore(app, { kind: 'turn' }))?.kept, []),
    async recover(app) {
      const { before, after } = JSON.parse(readFileSync(path.join(app.folder, 'trees'), 'utf8'))
      const at = await app.session()
      const end = (await app.log()).findLast((entry) => entry.type === 'restore-end')
      if (end?.interrupted && isFinished) await app.commands['restore.finish'](at)
      else if (end && !isFinished) await restore(app, { kind: 'redo' })
      if (!end || !isFinished) {
        assert.deepEqual(treeOf(app.root), after, 'the undo was not taken back')
        await restore(app, { kind: 'turn' })
      }
      assert.deepEqual(treeOf(app.root), before, 'the undo was not finished')
    },
  }
}

const SAVES: Scenario = {
  arrange(places) {
    arrangeProject(places)
    writeFiles(places.root, { '.costrict/settings.local.json': '{}' })
  },
  async play(app) {
    const at = await app.session()
    for (const name of ['edited.txt', 'linked.txt'])
      await app.commands['files.save']({
        ...at,
        path: name,
        text: version('saved'),
        baseHash: sha256(version('old')),
      })
    await app.commands['permissions.addRule']({ ...at, list: 'deny', text: 'Bash(rm *)', scope: 'local' })
  },
  async recover({ root }) {
    for (const [name, held] of Object.entries(treeOf(path.join(root, '.costrict'))))
      assert.match(held, /(\}|\/\.gitignore)\n?$/, `${name} is half written`)
  },
}

const DELETIONS: Scenario = {
  ...turnOf(DELETING_STEPS),
  arrange(places) {
    arrangeProject(places)
    const ignored = { 'data/only.txt': version('only'), 'large.bin': 'large\n'.repeat(250_000) }
    writeFiles(places.root, { '.gitignore': 'data\n*.bin\n', ...ignored })
    // With this quota the large file is not copied, and is held by a hard link.
    const limits = { version: 1, quotaBytes: 10 * 1024 ** 2, expiryDays: 30 }
    writeFiles(places.home, { '.costrict/coppice/store.json': JSON.stringify(limits) })
    saveTree(places)
  },
}

export const TURNS = {
  saves: SAVES,
  writes: turnOf(FILE_STEPS),
  commands: turnOf(COMMAND_STEPS),
  deletions: DELETIONS,
  'unconfined commands': turnOf(COMMAND_STEPS, false),
  'undo to finish': undoThat(true),
  'undo to take back': undoThat(false),
}
