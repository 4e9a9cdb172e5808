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
const OTHER_SCREEN = '\x1b[?1049h'

interface ScreenListener {
  onOutput: (view: string, data: string) => void
  /** The answer to a program's question, such as where the cursor is. */
  onReply: (data: string) => void
  onBehind: (isBehind: boolean) => void
}

interface View {
  id: string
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
  readonly #listener: ScreenListener
  #view: View | null = null
  #isBatching = false
  #unparsed = 0
  #isBehind = false

  constructor(listener: ScreenListener) {
    const terminal = this.#terminal
    this.#listener = listener
    terminal.loadAddon(this.#serializer)
    terminal.loadAddon(new Unicode11Addon())
    terminal.unicode.activeVersion = '11'
    // A view gives its own answers.
    terminal.onData((data) => this.#view ?? listener.onReply(data))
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

  /** Output goes to the view once it is on this screen, so a new view misses and repeats nothing. */
  write(data: string): void {
    this.#unparsed += data.length
    this.#terminal.write(data, () => {
      this.#unparsed -= data.length
      this.#send(data)
    })
    this.#checkBacklog()
  }

  resize({ cols, rows }: TerminalSize): void {
    this.#terminal.resize(cols, rows)
  }

  show(id: string): void {
    this.#view = { id, unsent: '', undrawn: 0 }
    // The serializer would let the current colour run on into the start of the other screen.
    const drawing = this.#serializer.serialize().replace(OTHER_SCREEN, `\x1b[0m${OTHER_SCREEN}`)
    this.#send(drawing + [...this.#modes.values()].join(''))
  }

  hide(id: string): void {
    if (this.#view?.id === id) this.#view = null
    this.#checkBacklog()
  }

  acknowledge(id: string, characters: number): void {
    if (this.#view?.id === id) this.#view.undrawn = Math.max(0, this.#view.undrawn - characters)
    this.#checkBacklog()
  }

  #send(data: string): void {
    if (this.#view) {
      this.#view.unsent += data
      this.#view.undrawn += data.length
      if (!this.#isBatching) setTimeout(() => this.#sendBatch(), BATCH_MS)
      this.#isBatching = true
    }
    this.#checkBacklog()
  }

  #sendBatch(): void {
    this.#isBatching = false
    if (!this.#view) return
    this.#listener.onOutput(this.#view.id, this.#view.unsent)
    this.#view.unsent = ''
  }

  #checkBacklog(): void {
    const backlog = this.#unparsed + (this.#view?.undrawn ?? 0)
    const isBehind = backlog > (this.#isBehind ? RESUME_BELOW : HOLD_ABOVE)
    if (isBehind === this.#isBehind) return
    this.#isBehind = isBehind
    this.#listener.onBehind(isBehind)
  }
}
