export const CONCEALED = '[key hidden]'

/**
 * Local servers take placeholder keys such as "ollama" or "lm-studio". Those are ordinary words, and
 * hiding them would garble the files that the model reads.
 */
function looksSecret(key: string): boolean {
  return key.length >= 12 || (key.length >= 8 && /\d/.test(key))
}

/** The keys that this process knows, so that they can be kept out of whatever is shown or stored. */
export class Secrets {
  readonly #keys = new Set<string>()

  add(key: string): void {
    if (looksSecret(key)) this.#keys.add(key)
  }

  get keys(): ReadonlySet<string> {
    return this.#keys
  }

  conceal(text: string): string {
    let concealed = text
    for (const key of this.#keys) concealed = concealed.replaceAll(key, CONCEALED)
    return concealed
  }
}
