import type { ExtensionProblem } from '#contract/extensions'
import { parseRule } from '#contract/rule-syntax'
import type { Definition } from './definitions'
import { unquoted } from './words'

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
  return items.map(unquoted).filter(Boolean)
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

  /** Rules that take tools away, in either spelling of the field. `null` where one of them cannot be read. */
  disallowedTools(): string[] | null {
    const earlier = this.#problems.length
    const rules = ['disallowed-tools', 'disallowedTools'].flatMap((name) => {
      const listed = this.list(name) ?? []
      for (const rule of listed) if (!parseRule(rule)) this.reject(`${name}: ${rule}`)
      return listed
    })
    return this.#problems.length > earlier ? null : rules
  }

  reject(name: string, kind: ExtensionProblem['kind'] = 'value'): undefined {
    this.#problems.push({ file: this.#definition.origin.file, kind, detail: name })
    return undefined
  }
}
