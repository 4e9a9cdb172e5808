import { SerializeAddon } from '@xterm/addon-serialize'
import { Unicode11Addon } from '@xterm/addon-unicode11'
// The package names a module entry that it does not ship.
import headless from '@xterm/headless/lib-headless/xterm-headless.js'
import { SCROLLBACK_LINES, type TerminalSize } from '#contract/terminal-commands'

const BATCH_MS = 8
/** Characters not yet drawn. The most is also what still scrolls past after Ctrl+C. */
const HOLD_ABOVE = 128 * 1024
const RESUME_BELOW = 32 * 1024
/** The serializer leaves out whether the cursor shows, and how the mouse is reported. */
const UNSAVED_MODES = [25, 1006]
const ALTERNATE_SCREEN = '\x1b[?1049h'

interface ScreenListener {
  onOutput: (view: string, data: string) => void
  /** The answer to a program's question, such as where the cursor is. */
  onReply: (data: string) => void
  onBehind: (isBehind: boolean) => void
}

interface View {
  unsent: string
  /** Characters that it has not acknowledged, sent or not. */
  undrawn: number
}

/** What the terminal shows, with its scrollback. Unlike a tail of the output, it can redraw an editor too. */
export class Screen {
  readonly #terminal = new headless.Terminal({
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: 'off',
  })
  readonly #serializer = new SerializeAddon()
  readonly #modes = new Map<number, string>()
  /** By id. Each client that shows the terminal has one. */
  readonly #views = new Map<string, View>()
  #isBatching = false
  #unparsed = 0
  #isBehind = false

  constructor(private readonly listener: ScreenListener) {
    const terminal = this.#terminal
    terminal.loadAddon(this.#serializer)
    terminal.loadAddon(new Unicode11Addon())
    terminal.unicode.activeVersion = '11'
    // A view gives its own answers.
    terminal.onData((data) => this.#views.size > 0 || listener.onReply(data))
    for (const final of ['h', 'l']) {
      terminal.parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
        for (const mode of UNSAVED_MODES)
          if (modes.includes(mode)) this.#modes.set(mode, `\x1b[?${mode}${final}`)
        return false
      })
    }
    const forgetModes = (): boolean => {
      this.#modes.clear()
      return false
    }
    terminal.parser.registerEscHandler({ final: 'c' }, forgetModes)
    terminal.parser.registerCsiHandler({ intermediates: '!', final: 'p' }, forgetModes)
  }

  get size(): TerminalSize {
    return { cols: this.#terminal.cols, rows: this.#terminal.rows }
  }

  /** Output goes to the views once it is on this screen, so a new view misses and repeats nothing. */
  write(data: string): void {
    this.#unparsed += data.length
    this.#terminal.write(data, () => {
      this.#unparsed -= data.length
      this.#send(data, this.#views.values())
    })
    this.#checkBacklog()
  }

  resize({ cols, rows }: TerminalSize): void {
    this.#terminal.resize(cols, rows)
  }

  show(id: string): void {
    const view = { unsent: '', undrawn: 0 }
    this.#views.set(id, view)
    // The serializer would let the current colour run on into the start of the alternate screen.
    const drawing = this.#serializer.serialize().replace(ALTERNATE_SCREEN, `\x1b[0m${ALTERNATE_SCREEN}`)
    this.#send(drawing + [...this.#modes.values()].join(''), [view])
  }

  hide(id: string): void {
    this.#views.delete(id)
    this.#checkBacklog()
  }

  acknowledge(id: string, characters: number): void {
    const view = this.#views.get(id)
    if (view) view.undrawn = Math.max(0, view.undrawn - characters)
    this.#checkBacklog()
  }

  #send(data: string, views: Iterable<View>): void {
    for (const view of views) {
      view.unsent += data
      view.undrawn += data.length
      if (!this.#isBatching) setTimeout(() => this.#sendBatch(), BATCH_MS)
      this.#isBatching = true
    }
    this.#checkBacklog()
  }

  #sendBatch(): void {
    this.#isBatching = false
    for (const [id, view] of this.#views) {
      this.listener.onOutput(id, view.unsent)
      view.unsent = ''
    }
  }

  #checkBacklog(): void {
    const backlog =
      this.#unparsed + Math.max(0, ...Array.from(this.#views.values(), ({ undrawn }) => undrawn))
    const isBehind = backlog > (this.#isBehind ? RESUME_BELOW : HOLD_ABOVE)
    if (isBehind === this.#isBehind) return
    this.#isBehind = isBehind
    this.listener.onBehind(isBehind)
  }
}
