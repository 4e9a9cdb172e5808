import { CommandError } from '#contract/errors'
import { MAX_TERMINALS, type TerminalEvent, type TerminalSummary } from '#contract/terminal-commands'
import type { Processes } from '../system/process/processes'
import type { Environment } from '../system/shell/variables'
import { Terminal } from './terminal'

interface TerminalsOptions {
  root: string
  processes: Processes
  emit: (event: TerminalEvent) => void
}

/** The terminals of one folder or worktree. */
export class Terminals {
  readonly #open = new Map<string, Terminal>()
  readonly #closing = new Set<Promise<void>>()
  #isClosed = false

  constructor(private readonly options: TerminalsOptions) {}

  list(): TerminalSummary[] {
    return [...this.#open.values()].flatMap(({ summary }) => (summary.starts > 0 ? { ...summary } : []))
  }

  async ports(): Promise<number[]> {
    return (await Promise.all([...this.#open.values()].map((terminal) => terminal.ports()))).flat()
  }

  async countBusy(): Promise<number> {
    const busy = await Promise.all([...this.#open.values()].map((terminal) => terminal.isBusy()))
    return busy.filter(Boolean).length
  }

  find(id: string): Terminal | undefined {
    return this.#open.get(id)
  }

  async open(environment: () => Promise<Environment>): Promise<TerminalSummary> {
    const { root, processes, emit } = this.options
    if (this.#isClosed) throw new CommandError('bad-request', `${root} has been closed`)
    if (this.#open.size >= MAX_TERMINALS) throw new CommandError('terminal-limit', '')
    const taken = [...this.#open.values()].map(({ summary }) => summary.number)
    let number = 1
    while (taken.includes(number)) number++

    const terminal = new Terminal({
      root,
      number,
      processes,
      onOutput: (view, data) => emit({ type: 'terminal-output', view, data }),
      onChange: () => this.#announce(),
    })
    this.#open.set(terminal.summary.id, terminal)
    try {
      await terminal.start(environment)
    } catch (error) {
      await this.closeOne(terminal.summary.id)
      throw error
    }
    return { ...terminal.summary }
  }

  async closeOne(id: string): Promise<void> {
    const terminal = this.#open.get(id)
    if (!terminal) return
    this.#open.delete(id)
    this.#announce()
    const closing = terminal.close()
    this.#closing.add(closing)
    await closing
    this.#closing.delete(closing)
  }

  /** Resolves when all their processes have ended. */
  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all([...this.#closing, ...[...this.#open.keys()].map((id) => this.closeOne(id))])
  }

  #announce(): void {
    this.options.emit({ type: 'terminals-changed', root: this.options.root, terminals: this.list() })
  }
}
