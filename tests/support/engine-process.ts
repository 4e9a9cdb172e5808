import { type ChildProcess, fork } from 'node:child_process'
import { once } from 'node:events'
import path from 'node:path'
import type { EngineCommandName, Handlers } from '#contract/commands'
import type { SessionSummary } from '#contract/events'
import type { Request } from '../faults/engine-host'

type Commands = Handlers<EngineCommandName>

interface Message {
  id?: number
  value?: unknown
  error?: string
  summary?: SessionSummary
}

/** The real engine in a child process. `built` is the folder of `buildHosts`. */
export class EngineProcess {
  readonly #child: ChildProcess
  readonly #opened = new Set<string>()
  #count = 0

  constructor(built: string, env: Record<string, string>) {
    this.#child = fork(path.join(built, 'engine.mjs'), { env, execArgv: [] })
  }

  /** Opens the project first, if need be. */
  async invoke<Name extends EngineCommandName>(
    name: Name,
    input: Parameters<Commands[Name]>[0] & { root: string },
  ): Promise<Awaited<ReturnType<Commands[Name]>>> {
    if (!this.#opened.has(input.root)) await this.#request('open', input)
    this.#opened.add(input.root)
    return (await this.#request(name, input)) as never
  }

  /** Sends a message, and waits until its turn has ended or the process is dead. */
  async run(at: { root: string; sessionId: string }, text: string): Promise<void> {
    await this.invoke('session.list', at)
    let hasBegun = false
    const ended = this.#next(({ summary }) => {
      if (summary?.id !== at.sessionId) return false
      hasBegun ||= summary.status === 'working'
      return hasBegun && summary.status !== 'working'
    })
    await this.invoke('session.send', { ...at, text, when: 'now' })
    await ended
  }

  async closeProject(root: string): Promise<void> {
    if (this.#opened.delete(root)) await this.#request('close', { root })
  }

  async kill(): Promise<void> {
    this.#child.kill('SIGKILL')
    await once(this.#child, 'exit')
  }

  async quit(): Promise<void> {
    if (!this.#child.connected) return
    await this.#request('quit', { root: '' })
    await this.kill()
  }

  async #request(name: Request['name'], input: Request['input']): Promise<unknown> {
    const id = ++this.#count
    const replied = this.#next((message) => message.id === id)
    this.#child.send({ id, name, input })
    const reply = await replied
    if (!reply || reply.error) throw new Error(`${name}: ${reply?.error ?? 'the engine has died'}`)
    return reply.value
  }

  /** `null` if the process dies first. */
  #next(isWanted: (message: Message) => boolean): Promise<Message | null> {
    return new Promise((resolve) => {
      const end = (message: Message | null) => {
        this.#child.off('message', onMessage).off('exit', onExit)
        resolve(message)
      }
      const onMessage = (message: Message) => isWanted(message) && end(message)
      const onExit = () => end(null)
      this.#child.on('message', onMessage).on('exit', onExit)
    })
  }
}
