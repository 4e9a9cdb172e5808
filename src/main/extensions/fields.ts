import type { ExtensionProblem } from '#contract/extensions'
import { parseRule } from '#contract/rule-syntax'
import { splitList } from '../settings/front-matter'
import type { Definition } from './definitions'

/** Reads front matter leniently. An invalid field counts as absent, and is reported in `problems`. */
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
        typeof item === 'string' ? splitList(item, /,/) : (this.reject(name) ?? []),
      )
    const text = this.text(name)
    return text === undefined ? undefined : splitList(text.replace(/^\[(.*)\]$/s, '$1'), /[\s,]/)
  }

  /** Rules that take tools away, in either spelling of the field. `null` where one of the rules cannot be read. */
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
