import path from 'node:path'
import ignore, { type Ignore } from 'ignore'
import { OTHER_REPOSITORIES, REPLACEABLE } from '../folder-kinds'

/** These patterns rank below a project's own rules, which can override them. */
const ALWAYS_IGNORED = [...REPLACEABLE, ...OTHER_REPOSITORIES].map((name) => `${name}/`)

/** Rewrites a line of the ignore file in `prefix` for an ignore file at the top. */
function fromTop(line: string, prefix: string): string[] {
  if (!line.trim() || line.startsWith('#')) return []
  if (!prefix) return [line]
  const negation = line.startsWith('!') ? '!' : ''
  const pattern = line.slice(negation.length)
  const isAnchored = pattern.trimEnd().slice(0, -1).includes('/')
  const literal = prefix.replace(/[\\*?[\]]/g, '\\$&')
  return [`${negation}/${literal}/${isAnchored ? pattern.replace(/^\//, '') : `**/${pattern}`}`]
}

/** The ignore rules in force in a folder. Scans reuse the rules, together with their cached results. */
export class IgnoreRules {
  readonly #matcher: Ignore
  readonly #derived = new Map<string, { text: string; rules: IgnoreRules }>()

  constructor(
    private readonly top: string,
    matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(ALWAYS_IGNORED),
  ) {
    this.#matcher = matcher
  }

  /** With the ignore file of `folder` added. */
  within(folder: string, text: string): IgnoreRules {
    if (!text) return this
    return this.#derive(folder, text, () => {
      const prefix = this.#relative(folder)
      const lines = text.replace(/^\uFEFF/, '').split(/\r?\n/)
      const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(this.#matcher)
      return new IgnoreRules(this.top, matcher.add(lines.flatMap((line) => fromTop(line, prefix))))
    })
  }

  /** No rule from further up reaches into a repository. `excludes` is its `info/exclude`. */
  inRepository(top: string, excludes: string): IgnoreRules {
    return this.#derive(path.join(top, '.git'), excludes, () => new IgnoreRules(top).within(top, excludes))
  }

  ignores(target: string, isFolder: boolean): boolean {
    const relative = this.#relative(target)
    return relative !== '' && this.#matcher.ignores(isFolder ? `${relative}/` : relative)
  }

  #relative(target: string): string {
    const relative = target.slice(this.top.length)
    return (path.sep === '/' ? relative : relative.replaceAll(path.sep, '/')).replace(/^\//, '')
  }

  #derive(key: string, text: string, make: () => IgnoreRules): IgnoreRules {
    const known = this.#derived.get(key)
    if (known?.text === text) return known.rules
    const rules = make()
    this.#derived.set(key, { text, rules })
    return rules
  }
}
