import { findSecrets } from './secret-variables'

export const CONCEALED = '[key hidden]'

/**
 * Local servers take placeholder keys such as "ollama" or "lm-studio". Those are ordinary words, and
 * hiding them would garble the files that the model reads.
 */
function looksSecret(key: string): boolean {
  return key.length >= 12 || (key.length >= 8 && /\d/.test(key))
}

/** The keys and other secrets that this process knows, so that they can be kept out of whatever is shown or logged. */
export class Secrets {
  readonly #keys = new Set<string>()
  /** Each text to hide, with what is shown in its place. */
  readonly #hidden = new Map<string, string>()
  #lent: readonly string[] = []
  #longestFirst: [string, string][] | undefined

  /** A key of Coppice's own, which no command gets. */
  add(key: string): void {
    if (!looksSecret(key)) return
    this.#keys.add(key)
    this.#hide(key)
  }

  /** The keys that a host has been lent. They count as those of `add`, until they are replaced. */
  replaceLent(keys: readonly string[]): void {
    this.#lent = keys.filter(looksSecret)
    this.#longestFirst = undefined
  }

  /** Hides what is secret in the user's variables. `named` are secret, whatever they look like. */
  addVariables(variables: Iterable<readonly [string, string]>, named: readonly string[] = []): void {
    for (const [name, value] of variables) {
      for (const secret of named.includes(name) && value ? [value] : findSecrets(name, value)) {
        if (looksSecret(secret) && !/^[a-z]{1,15}$/.test(secret)) {
          // `Read` puts numbers between the lines of a value.
          const lines = secret.split(/\r?\n/).filter((line) => /^[\w+/=]{20,}$/.test(line))
          for (const text of [secret, JSON.stringify(secret).slice(1, -1), ...lines]) this.#hide(text)
        } else if (secret === value) this.#hide(secret, `${name}=`, '\n')
        else this.#hide(secret, ':', '@')
      }
    }
  }

  get keys(): ReadonlySet<string> {
    return new Set([...this.#keys, ...this.#lent])
  }

  /** Every text that `conceal` replaces. */
  get hidden(): Iterable<string> {
    return [...this.#hidden.keys(), ...this.#lent]
  }

  conceal(text: string): string {
    this.#longestFirst ??= [
      ...this.#hidden,
      ...this.#lent.map((key): [string, string] => [key, CONCEALED]),
    ].sort(([one], [other]) => other.length - one.length)
    return this.#longestFirst.reduce(
      (shown, [secret, replacement]) => shown.replaceAll(secret, replacement),
      text,
    )
  }

  /** For text that comes in pieces. Put `held`, which may be the start of a secret, before the next piece. */
  concealPiece(piece: string): [shown: string, held: string] {
    const text = this.conceal(piece)
    let length = 0
    for (const secret of this.hidden) {
      for (let size = secret.length - 1; size > length; size--)
        if (text.endsWith(secret.slice(0, size))) length = size
    }
    return [text.slice(0, text.length - length), text.slice(text.length - length)]
  }

  /** A secret that could be an ordinary word is hidden only between `before` and `after`. */
  #hide(secret: string, before = '', after = ''): void {
    if (this.#hidden.has(before + secret + after)) return
    this.#hidden.set(before + secret + after, before + CONCEALED + after)
    this.#longestFirst = undefined
  }
}
