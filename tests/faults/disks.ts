// Runs in a mount space of its own, as a root whom permissions bind.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { joinText } from '#contract/messages'
import { errorMessage, CommandError } from '#contract/errors'
import { sha256 } from '../../src/main/system/storage/blobs'
import { toDiskError } from '../../src/main/system/command-error'
import { call } from '../support/model-server'
import { writeFiles } from '../support/scratch'
import { arrangeMerge, assertLanded, checkoutsOf, land } from './merges'
import { arrangeProject, changeProject, restore } from './turns'
import { type App, damageIn, type Places, placesIn, startApp, treeOf, version } from './world'

/** The journal records no command where less than 256 MB is free. */
const ROOMY = 'size=1g'

const run = (file: string, ...args: string[]) => void execFileSync(file, args)

function close(...what: string[]) {
  run('chmod', 'u-w', ...what)
  return () => run('chmod', 'u+w', ...what)
}

/** Each gives the way to end it. */
const TROUBLES: Record<string, (folder: string) => () => void> = {
  full(folder) {
    const filler = path.join(folder, 'filler')
    run('mount', '-o', 'remount,size=8m', folder)
    assert.throws(() => writeFileSync(filler, Buffer.alloc(8 << 20)), { code: 'ENOSPC' })
    return () => {
      rmSync(filler)
      run('mount', '-o', `remount,${ROOMY}`, folder)
    }
  },
  'mounted read-only'(folder) {
    run('mount', '--bind', '-o', 'ro', folder, folder)
    return () => run('umount', '--lazy', folder)
  },
  'without write permission': (folder) => close('-R', folder),
}
const CLEAR =
  /^(disk-full|no-access|read-only)|ENOSPC|EROFS|EACCES|No space left|Read-only|Permission denied|is read-only/

/** What the window would be told. A refusal of the kind `internal` names no next step. */
function complaintOf(error: unknown) {
  const refusal = toDiskError(error) ?? error
  assert(
    refusal instanceof CommandError && refusal.code !== 'internal',
    `unexplained: ${errorMessage(error)}`,
  )
  return refusal.message
}

/** A folder takes no room here, so one may be made for a file that then cannot be. */
const filesIn = (root: string) => Object.entries(treeOf(root)).filter(([, held]) => held !== 'folder')

async function withApp<Value>(places: Places, work: (app: App) => Promise<Value>) {
  const app = await startApp(places)
  return work(app).finally(app.close)
}

/** Starts the app in each trouble, and again once that is over. */
async function inEachTrouble(
  places: Places,
  attempt: (app: App, expectClear: (what: string, said: string) => void, isHome: boolean) => Promise<void>,
  afterwards: (app: App) => Promise<void>,
  troubles = TROUBLES,
) {
  for (const folder of [path.dirname(places.root), places.home]) {
    for (const [name, begin] of Object.entries(troubles)) {
      const end = begin(folder)
      const where = `with ${path.basename(folder)} ${name}`
      const expectClear = (what: string, said: string) => assert(CLEAR.test(said), `${what}: ${said}`)
      try {
        await withApp(places, (app) => attempt(app, expectClear, folder === places.home)).finally(end)
        assert.deepEqual(damageIn(path.dirname(places.root)), [])
        await withApp(places, afterwards)
      } catch (error) {
        throw new Error(`${where}: ${errorMessage(error)}`, { cause: error })
      }
    }
  }
}

async function turnsAndSaves(places: Places) {
  arrangeProject(places)
  writeFiles(places.home, { '.costrict/settings.json': '{}' })
  await withApp(places, (app) => app.turn([]))
  const edit = { file_path: 'edited.txt', content: version('edited', 900) }
  const calls = [
    call('Write', edit),
    call('Write', { file_path: 'linked.txt', content: version('linked', 900) }),
    call('Write', { file_path: 'new/made.txt', content: version('made') }),
  ]
  const reads = ['edited.txt', 'linked.txt'].map((file_path) => call('Read', { file_path }))

  await inEachTrouble(
    places,
    async (app, expectClear, isHome) => {
      const before = filesIn(app.root)
      const at = await app.session()
      const told = await app.turn([{ calls: reads }, { calls }]).then(
        ({ failure }) => {
          if (failure) return [failure.kind === 'storage' ? failure.detail : failure.kind]
          return app.entries
            .flatMap((entry) => (entry.type === 'result' ? joinText(entry.parts) : []))
            .slice(-3)
        },
        (error) => [complaintOf(error)],
      )
      for (const said of told) expectClear('a turn', said)

      const rule = { ...at, list: 'deny', text: 'Bash(rm *)', scope: isHome ? 'user' : 'local' } as const
      expectClear(
        'saving a rule',
        await Promise.resolve(app.commands['permissions.addRule'](rule)).then(() => 'saved', complaintOf),
      )
      assert.equal(readFileSync(path.join(app.home, '.costrict/settings.json'), 'utf8'), '{}')

      const save = async (text: string, from: string) =>
        app.commands['files.save']({ ...at, path: 'edited.txt', text, baseHash: sha256(from) })
      const saving = save(edit.content, version('old'))
      // Trouble in Coppice's own folder does not keep the user from saving.
      if (isHome) await saving.then(() => save(version('old'), edit.content))
      else assert.match(await saving.then(() => 'saved', complaintOf), /^file-not-saved/)
      assert.deepEqual(filesIn(app.root), before)
    },
    async (app) => {
      assert.equal((await app.turn([])).outcome, 'done')
    },
  )
}

async function undos(places: Places) {
  arrangeProject(places)
  const { before, after } = await withApp(places, changeProject)
  await inEachTrouble(
    places,
    async (app, expectClear) => {
      const told = await restore(app, { kind: 'turn' }).then(
        (report) => report!.kept.map(({ reason, detail }) => detail ?? reason),
        (error) => [complaintOf(error)],
      )
      expectClear('an undo', told[0] ?? 'done')
      const now = treeOf(app.root)
      assert(now['moved.txt'] ?? now['new/moved.txt'], 'a moved file is in neither place')
    },
    async (app) => {
      await restore(app, { kind: 'turn' })
      assert.deepEqual(treeOf(app.root), before, 'the undo could not be repeated')
      await changeProject(app)
      assert.deepEqual(treeOf(app.root), after)
    },
    // To undo, a file with another mode has been changed since. So in the project only its folder is closed.
    {
      ...TROUBLES,
      'without write permission': (folder) =>
        folder === places.home ? close('-R', folder) : close(places.root),
    },
  )
}

async function merges(places: Places) {
  arrangeMerge(places)
  const before = checkoutsOf(places)
  const attempt = (app: App, check?: string) =>
    land(app, 'merge', check).then(({ kind, output }) => `${kind} ${output}`, complaintOf)
  await withApp(places, (app) => attempt(app, 'false'))
  await inEachTrouble(
    places,
    async (app, expectClear) => expectClear('a merge', await attempt(app)),
    async () => assert.deepEqual(checkoutsOf(places), before),
  )

  // Git would move the base's other files, and stop at this folder.
  await withApp(places, async (app) => {
    const end = close(path.join(app.root, 'src'))
    assert.match(await attempt(app).finally(end), /^read-only .*src$/)
    assert.deepEqual(checkoutsOf(places), before)
    assert.equal((await land(app, 'merge')).kind, 'merged')
    assertLanded(places)
  })
}

const [folder = '', name = ''] = process.argv.slice(2)
const places = placesIn(folder)
for (const disk of [places.home, path.dirname(places.root)]) {
  mkdirSync(disk)
  run('mount', '-t', 'tmpfs', '-o', ROOMY, 'tmpfs', disk)
}
const scenario = { 'turns and saves': turnsAndSaves, undos, merges }[name]!
await scenario(places).catch((error: unknown) => {
  console.error(errorMessage(error))
  process.exit(1)
})
process.exit(0)
