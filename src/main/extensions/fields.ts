import type { ExtensionProblem } from '#contract/extensions'
import { splitRules } from '#contract/rule-syntax'
import type { Definition } from './definition-files'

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
    if (Array.isArray(value)) return value.flatMap((item) => (typeof item === 'string' ? item.trim() : []))
    const text = this.text(name)
    return text === undefined
      ? undefined
      : splitRules(text.replaceAll('，', ',').replace(/^\[(.*)\]$/s, '$1'))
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

/** Splits as a shell would, without expanding anything. A backslash is kept, as in a Windows path. */
export function wordsOf(line: string): string[] {
  const words = line.match(/(?:"[^"]*"|'[^']*'|\\ |\S)+/g) ?? []
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'|\\( )/g, '$1$2$3'))
}
