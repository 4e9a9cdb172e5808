import { expect, onTestFinished, vi } from 'vitest'
import type { Entry, EntryOf } from '#contract/entries'
import type { AppEvent, SessionState } from '#contract/events'
import { joinText } from '#contract/messages'
import type { PermissionAnswer, Question } from '#contract/questions'
import { createEngine } from '../../src/main/engine/engine'
import type { RunOptions } from '#contract/launch'
import { commandsFor } from './commands'
import { scratchFolder } from './folder'
import { type ModelServer } from './model-server'
import { strictServer } from './remote-model'
import { cleanEnvironment } from './scratch'

export const KEY = 'sk-engine-0123456789abcdef'

export function until<Value>(check: () => Value | undefined | null | false): Promise<Value> {
  return vi.waitUntil(check, { timeout: 30_000, interval: 5 }) as Promise<Value>
}

export interface World {
  home: string
  root: string
  model: ModelServer
  /** Added to the clean environment. */
  variables?: Record<string, string>
  /** Where the organisation's policy is. */
  policy?: string
  isRemote?: boolean
}

/** A scratch home, a project and a scripted model. Several engines can be started on one world. */
export async function makeWorld(files: Record<string, string | Buffer> = {}): Promise<World> {
  return { home: scratchFolder(), root: scratchFolder(files), model: await strictServer({ key: KEY }) }
}

export function environmentOf({ home, model, variables }: World): Record<string, string> {
  return {
    ...cleanEnvironment(home),
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: KEY,
    OPENAI_MODEL: 'test-model',
    ...variables,
  }
}

/** The real engine on a trusted project, driven through its commands as the window drives it. */
export async function startEngine(world: World, options: RunOptions = {}) {
  const { root } = world
  const events: AppEvent[] = []
  const engine = createEngine({
    environment: environmentOf(world),
    unattended: false,
    loginShell: false,
    isRemote: world.isRemote,
    policyFolders: world.policy ? [world.policy] : [],
  })
  onTestFinished(() => engine.close())
  const client = engine.connect()
  client.onEvent((event) => {
    if (event.type === 'file-set-aside') expect.fail(`${event.file} was set aside`)
    events.push(event)
  })
  const commands = commandsFor(client)
  await commands['project.open']({ path: root, options: { trust: true, ...options } })

  async function open(id?: string, root = world.root) {
    const at = { root, sessionId: id ?? (await commands['session.create']({ root })).id }
    const snapshot = await commands['session.subscribe'](at)
    const since = events.length
    const numbered = () =>
      events
        .slice(since)
        .flatMap((event) => (event.type === 'session' && event.sessionId === at.sessionId ? event : []))
    const state = (): SessionState =>
      numbered()
        .flatMap(({ event }) => (event.type === 'state' ? event.state : []))
        .at(-1) ?? snapshot.state
    const entries = <Type extends Entry['type']>(type: Type) =>
      numbered().flatMap(({ event }) =>
        event.type === 'entry' && event.entry.type === type ? event.entry : [],
      ) as unknown as EntryOf<Type>[]
    const send = async (text: string, when: 'now' | 'queue' = 'now') =>
      commands['session.send']({ ...at, text, when })
    const idle = async () => {
      await until(() => state().workingSince === null)
      return entries('turn-end').at(-1)!
    }
    const question = (): Promise<Question> => until(() => state().questions[0])

    return {
      at,
      snapshot,
      numbered,
      state,
      entries,
      send,
      idle,
      question,
      /** Sends a message and gives the end of its turn. */
      async run(text = 'Go') {
        await send(text)
        return idle()
      },
      async decide(decision: PermissionAnswer['decision'], note?: string, rules?: string[]) {
        const asked = await question()
        await commands['session.answer']({
          ...at,
          questionId: asked.id,
          answer: { kind: 'permission', decision, note, rules },
        })
        await until(() => state().questions[0]?.id !== asked.id)
        return asked
      },
      results: () => entries('result').map((result) => ({ ...result, text: joinText(result.parts) })),
      /** All the text and output that has been streamed. */
      streamed: () =>
        numbered()
          .flatMap(({ event }) =>
            event.type === 'delta' ? [event.delta.text, ...Object.values(event.delta.output ?? {})] : [],
          )
          .join(''),
    }
  }

  return { engine, client, commands, events, open }
}

/** A world, an engine and one new session. */
export async function startSession(files: Record<string, string | Buffer> = {}, options: RunOptions = {}) {
  const world = await makeWorld(files)
  const started = await startEngine(world, options)
  return { ...world, ...started, world, session: await started.open() }
}
