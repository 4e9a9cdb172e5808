const MAX_ALTERNATIVES = 256

/** Splits off the folders that a pattern starts with: `../src/*.ts` is `/*.ts` under `../src/`. */
export function splitGlob(pattern: string): { folder: string; rest: string } {
  const special = pattern.search(/[*?[{\\]/)
  const end = pattern.lastIndexOf('/', special < 0 ? pattern.length : special)
  return end < 0
    ? { folder: '', rest: pattern }
    : { folder: pattern.slice(0, end + 1), rest: pattern.slice(end) }
}

/**
 * Tests relative paths written with `/`. A pattern without a slash matches names at any depth.
 * Ripgrep's own `--glob` is no use for this: whatever it matches is exempt from `.gitignore`.
 */
export function globMatcher(pattern: string): (file: string) => boolean {
  const sources = expandBraces(pattern).map((glob) => {
    const anchored = glob.replace(/\/$/, '').includes('/')
    const whole = glob.replace(/^\.?\//, '').replace(/\/$/, '/**')
    return (anchored ? '^' : '(?:^|/)') + sourceOf(whole.normalize('NFC')) + '$'
  })
  try {
    const expression = new RegExp(sources.join('|'), 'su')
    return (file) => expression.test(file.normalize('NFC'))
  } catch {
    throw new Error(
      `The glob ${pattern} has a bad [range]. Put a backslash before a bracket that is part of a name.`,
    )
  }
}

function expandBraces(pattern: string): string[] {
  const expanded = new Set<string>()
  const pending = [pattern]
  let steps = 0
  for (let glob = pending.pop(); glob !== undefined; glob = pending.pop()) {
    if (++steps > 2 * MAX_ALTERNATIVES) throw new Error('The glob has too many {alternatives}. Use fewer.')
    const group = /(?<!\\)\{([^{}]*)\}/.exec(glob)
    if (!group) expanded.add(glob)
    else {
      const [before, after] = [glob.slice(0, group.index), glob.slice(group.index + group[0].length)]
      pending.push(...(group[1] ?? '').split(',').map((choice) => before + choice + after))
    }
  }
  return [...expanded]
}

function sourceOf(glob: string): string {
  return glob.replace(/(?<=^|\/)(?:\*\*\/)+|\*+|\\.|\[[^\]/]+\]|./gsu, (token: string, index: number) => {
    if (token.startsWith('**/')) return '(?:.*/)?'
    if (token.startsWith('**') && (index === 0 || glob[index - 1] === '/')) return '.*'
    if (token.startsWith('*')) return '[^/]*'
    if (token === '?') return '[^/]'
    if (token.length > 1 && token.startsWith('\\')) return escaped(token.slice(1))
    if (token.length > 2 && token.startsWith('[')) return bracketSource(token)
    return escaped(token)
  })
}

/** Web frameworks name folders `[id]` and `[...slug]`, so brackets also match themselves. */
function bracketSource(token: string): string {
  const literal = escaped(token)
  if (/^\[[\w.[]*[a-z]{2}-[a-z]{2}[\w-]*\]$/i.test(token)) return literal
  const negated = /^\[[!^]/.test(token)
  const members = escaped(token.slice(negated ? 2 : 1, -1))
  return `(?:${literal}|[${negated ? '^/' : ''}${members}])`
}

function escaped(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')
}
