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
  #longestFirst: [string, string][] | undefined

  /** A key of Coppice's own, which no command gets. */
  add(key: string): void {
    if (!looksSecret(key)) return
    this.#keys.add(key)
    this.#hide(key)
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
    return this.#keys
  }

  /** Every text that `conceal` replaces. */
  get hidden(): Iterable<string> {
    return this.#hidden.keys()
  }

  conceal(text: string): string {
    this.#longestFirst ??= [...this.#hidden].sort(([one], [other]) => other.length - one.length)
    return this.#longestFirst.reduce(
      (shown, [secret, replacement]) => shown.replaceAll(secret, replacement),
      text,
    )
  }

  /** A secret that could be an ordinary word is hidden only between `before` and `after`. */
  #hide(secret: string, before = '', after = ''): void {
    if (this.#hidden.has(before + secret + after)) return
    this.#hidden.set(before + secret + after, before + CONCEALED + after)
    this.#longestFirst = undefined
  }
}
