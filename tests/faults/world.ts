import assert from 'node:assert/strict'
import { appendFileSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs'
import path from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import type { Entry, EntryOf } from '#contract/entries'
import { createEngine } from '../../src/main/engine/engine'
import { commandsFor } from '../support/commands'
import { type ScriptStep, startModelServer } from '../support/model-server'
import { cleanEnvironment } from '../support/scratch'

/** What a process does before the switch is armed, what it is killed in, and what the next one must find. */
export interface Scenario {
  arrange(places: Places): void
  prepare?(app: App): Promise<void>
  play(app: App): Promise<void>
  recover(app: App): Promise<void>
}

export type Places = ReturnType<typeof placesIn>
export type App = Awaited<ReturnType<typeof startApp>>

export function placesIn(folder: string) {
  const at = (name: string) => path.join(folder, name)
  return { folder, home: at('home'), root: at('disk/project'), worktree: at('disk/work'), shown: at('shown') }
}

/** Each version of a file says how long it is, so that a torn one shows. */
export const version = (name: string, lines = 4) => `${name} of ${lines}\n`.repeat(lines)

/** Every path under a folder but `.git`, with its mode and its text or target. */
export function treeOf(top: string, folder = ''): Record<string, string> {
  const tree: Record<string, string> = {}
  for (const name of readdirSync(path.join(top, folder)).filter((entry) => entry !== '.git')) {
    const relative = path.join(folder, name)
    const file = path.join(top, relative)
    const stats = lstatSync(file)
    if (stats.isSymbolicLink()) tree[relative] = `-> ${readlinkSync(file)}`
    else if (stats.isDirectory()) Object.assign(tree, { [relative]: 'folder' }, treeOf(top, relative))
    else tree[relative] = `${(stats.mode & 0o777).toString(8)}\n${readFileSync(file, 'utf8')}`
  }
  return tree
}

/** Says what is wrong with the files under a folder, in which each `.txt` holds a `version` or a conflict. */
export function damageIn(top: string): string[] {
  return Object.entries(treeOf(top)).flatMap(([name, held]) => {
    if (name.includes('.coppice-')) return `a temporary file is left in ${path.dirname(name)}`
    if (!name.endsWith('.txt') || /^<{7}[^]*^>{7}.*\n$/m.test(held)) return []
    const text = held.slice(4)
    const [, word = '', lines] = /^(.*) of (\d+)\n/.exec(text) ?? []
    return lines && text === version(word, Number(lines)) ? [] : `${name} is half written`
  })
}

/** Waits for a list of complaints to become empty. */
export async function untilNone(complaints: () => string[], seconds = 10): Promise<void> {
  const end = Date.now() + seconds * 1000
  while (complaints().length > 0 && Date.now() < end) await delay(10)
  const left = complaints()
  assert(left.length === 0, left.join(', '))
}

/** The real engine with a scripted model. Each entry that the window would show is noted in a file. */
export async function startApp(places: Places) {
  const { home, root } = places
  const model = await startModelServer()
  const entries: Entry[] = []
  let isWorking = false
  const engine = createEngine({
    environment: { ...cleanEnvironment(home), OPENAI_BASE_URL: model.url, OPENAI_MODEL: 'test-model' },
    unattended: false,
    loginShell: false,
    policyFolders: [],
  })
  const client = engine.connect()
  client.onEvent((event) => {
    if (event.type === 'file-set-aside') assert.fail(`${event.file} was set aside`)
    if (event.type !== 'session') return
    if (event.event.type === 'state') isWorking = event.event.state.workingSince !== null
    if (event.event.type !== 'entry') return
    entries.push(event.event.entry)
    appendFileSync(places.shown, `${event.event.entry.id}\n`)
  })
  const commands = commandsFor(client)
  await commands['project.open']({
    path: root,
    options: { trust: true, allowedTools: ['Read', 'Edit', 'Bash'] },
  })

  let opened: { root: string; sessionId: string } | undefined
  /** The project's one session, on screen. */
  async function session() {
    if (opened) return opened
    const [found] = await commands['session.list']({ root })
    opened = { root, sessionId: (found ?? (await commands['session.create']({ root }))).id }
    await commands['session.subscribe'](opened)
    return opened
  }
  async function turn(steps: ScriptStep[], begin?: () => unknown): Promise<EntryOf<'turn-end'>> {
    const at = await session()
    const since = entries.length
    const end = () => entries.slice(since).find((entry) => entry.type === 'turn-end')
    model.script(...steps, { text: 'Done.' })
    await (begin ? begin() : commands['session.send']({ ...at, text: 'Go', when: 'now' }))
    await untilNone(() => (end() && !isWorking ? [] : ['the turn does not end']), 50)
    assert.deepEqual(model.violations, [])
    return end()!
  }
  const log = async () => engine.projects.inSession(await session(), ({ recorder }) => recorder.log.entries)
  const close = () => engine.close().finally(() => model.close())
  return { ...places, commands, model, entries, session, log, turn, close }
}
