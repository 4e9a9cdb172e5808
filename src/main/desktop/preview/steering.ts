import { isElsewhere } from '../../browser/addresses'
import type { Gate } from '../../browser/page'

const MAX_REFUSED = 100

export type RequestKind = 'page' | 'frame' | 'part'

/** Who drives a page, and so where it may go. */
export class Steering {
  /** The address that the user or the agent has asked for, until the page is there or has turned elsewhere. */
  asked: string | null = null
  #gate: Gate | null = null
  #isTouched = false
  #refused: { url: string; isDocument: boolean }[] = []

  steer(gate: Gate | null): void {
    this.#gate = gate
    this.#isTouched = false
  }

  /** After a click or key of the user's, links lead on. What the page loads is still held to the gate. */
  touch(): void {
    this.#isTouched = true
  }

  takeRefused(): { url: string; isDocument: boolean }[] {
    return this.#refused.splice(0)
  }

  passes(address: string, kind: RequestKind): boolean {
    const url = URL.parse(address)
    if (!url || (kind !== 'part' && !/^(https?|file|about|blob|data):$/.test(url.protocol))) return false
    if (this.#isTouched && kind === 'page') return true
    const isDocument = kind !== 'part' && !this.#isTouched
    if (this.#gate?.(url, isDocument) !== false) return true
    this.#refused = [...this.#refused, { url: address, isDocument }].slice(-MAX_REFUSED)
    return false
  }

  /** Deny rules spare only what was asked for by its address, and other sites while they are the user's. */
  heedsDenials(url: URL, kind: RequestKind, pageUrl: string): boolean {
    const asked = kind === 'page' ? this.asked : null
    if (url.href.split('#')[0] === asked?.split('#')[0]) return false
    const from = URL.parse(asked ?? pageUrl)
    if (kind === 'part' && url.host === from?.host) return false
    return this.#gate !== null || !from || !isElsewhere(from)
  }
}
