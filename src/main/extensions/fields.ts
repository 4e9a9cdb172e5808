import type { ExtensionProblem, Origin } from '#contract/extensions'
import type { Definition } from './definition-files'

/** A rule's `(…)` and a glob's `{…}` may hold separators of their own. */
function itemsOf(list: string, separator: RegExp): string[] {
  const items = ['']
  let closers = ''
  for (const character of list.replaceAll('，', ',')) {
    if (character === '(') closers += ')'
    else if (character === '{' && !closers.includes(')')) closers += '}'
    else if (character === closers.at(-1)) closers = closers.slice(0, -1)
    items.push(!closers && separator.test(character) ? '' : `${items.pop()}${character}`)
  }
  return items.map((item) => item.trim().replace(/^(["'])(.*)\1$/s, '$2')).filter(Boolean)
}

/** Reads front matter leniently. A field that makes no sense counts as absent, and is noted in `problems`. */
export class Fields {
  readonly #definition: Definition
  readonly #problems: ExtensionProblem[]

  constructor(definition: Definition, problems: ExtensionProblem[]) {
    this.#definition = definition
    this.#problems = problems
  }

  raw(name: string): unknown {
    return this.#definition.fields[name] ?? undefined
  }

  text(name: string): string | undefined {
    const value = this.raw(name)
    if (typeof value === 'string' || typeof value === 'number') return String(value).trim() || undefined
    return value === undefined ? undefined : this.reject(name)
  }

  flag(name: string): boolean | undefined {
    const value = this.raw(name)
    if (value === undefined || typeof value === 'boolean') return value
    const word = this.text(name) ?? ''
    return /^(true|yes|on|1)$/i.test(word) || (/^(false|no|off|0)$/i.test(word) ? false : this.reject(name))
  }

  /** A YAML list, or words with commas or spaces between them. */
  list(name: string): string[] | undefined {
    const value = this.raw(name)
    if (Array.isArray(value))
      return value.flatMap((item) =>
        typeof item === 'string' ? itemsOf(item, /,/) : (this.reject(name) ?? []),
      )
    const text = this.text(name)
    return text === undefined ? undefined : itemsOf(text.replace(/^\[(.*)\]$/s, '$1'), /[\s,]/)
  }

  reject(name: string, kind: ExtensionProblem['kind'] = 'value'): undefined {
    this.#problems.push({ file: this.#definition.origin.file, kind, detail: name })
    return undefined
  }
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Fills in `${NAME}` where there is such a variable, and leaves the rest. */
export function withVariables(text: string, variables: Readonly<Record<string, string>>): string {
  return text.replace(
    /\$\{([\w.]+)\}/g,
    (whole, name: string) => (Object.hasOwn(variables, name) && variables[name]) || whole,
  )
}

/** Of several with one name, the first. */
export function firstByName<Item extends { name: string }>(items: readonly Item[]): Item[] {
  const first = new Map(items.toReversed().map((item) => [item.name, item]))
  return items.filter((item) => first.get(item.name) === item)
}

/** A plugin's files name its parts without `PLUGIN:`. That counts where only one plugin has the name. */
export function byShortName<Item extends { name: string; origin: Origin }>(
  items: readonly Item[],
  short: string,
): Item | undefined {
  const [only, other] = items.filter(
    ({ name, origin }) => origin.plugin && name === `${origin.plugin}:${short}`,
  )
  return other ? undefined : only
}

/** Splits as a shell would, without expanding anything. A backslash is kept, as in a Windows path. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\\ |\S)+/g) ?? []
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\( )/g, '$1$2$3'))
}
