const MAX_STRAY_CHARACTERS = 64_000

/**
 * Stands between the network and the SDK's event parser, which throws on an event without data and says
 * nothing about a body that is no event stream. Content types are too often wrong to go by.
 */
export class EventFilter {
  readonly #decoder = new TextDecoder()
  #unfinishedLine = ''
  #event = ''
  #eventHasData = false
  #sawData = false
  #stray = ''

  /** The events that these bytes complete. */
  push(bytes: Uint8Array): string {
    const lines = this.#decoder.decode(bytes, { stream: true }).split('\n')
    lines[0] = this.#unfinishedLine + lines[0]
    this.#unfinishedLine = lines.pop() ?? ''
    return lines.map((line) => this.#take(line)).join('')
  }

  /** The last event, when the server did not close it with a blank line. */
  end(): string {
    return this.#take(this.#unfinishedLine) + this.#take('')
  }

  /** The start of the body, if it held text but no events. */
  get foreignBody(): string {
    return this.#sawData ? '' : this.#stray.trim()
  }

  #take(rawLine: string): string {
    const line = rawLine.trimEnd()
    if (line === '') {
      const event = this.#eventHasData ? `${this.#event}\n` : ''
      this.#event = ''
      this.#eventHasData = false
      return event
    }
    if (/^data:./s.test(line)) {
      this.#event += `${line}\n`
      this.#eventHasData = this.#sawData = true
    } else if (line.startsWith('event:')) {
      this.#event += `${line}\n`
    } else if (!/^(data|id|retry)?:/.test(line) && this.#stray.length < MAX_STRAY_CHARACTERS) {
      this.#stray += `${line.slice(0, MAX_STRAY_CHARACTERS)}\n`
    }
    return ''
  }
}
