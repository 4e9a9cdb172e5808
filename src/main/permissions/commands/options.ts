/** What a known command does with files. Paths are as they were given. */
export interface FileUse {
  path: string
  /** `list` learns names only. `search` and `replace` reach all that a folder holds. */
  how: 'list' | 'read' | 'search' | 'write' | 'replace'
  isRemoved?: boolean
  /** A search goes through the links that it meets. */
  followsLinks?: boolean
  skips?: (name: string) => boolean
  /** Git reads a stored version of the file. */
  isVersion?: boolean
}

export interface Arguments {
  /** Each option's values, under its letter or its long name. */
  options: Map<string, string[]>
  operands: string[]
}

export const orHere = (paths: string[]): string[] => (paths.length > 0 ? paths : ['.'])

export function uses(how: FileUse['how'], paths: readonly string[]): FileUse[] {
  return paths.filter((path) => path !== '-').map((path) => ({ path, how }))
}

export function optionValues({ options }: Arguments, ...names: string[]): string[] {
  return names.flatMap((name) => options.get(name) ?? [])
}

export function hasOption({ options }: Arguments, ...names: string[]): boolean {
  return names.some((name) => options.has(name))
}

/**
 * Reads arguments that may use only the listed options, and gives `null` for any other. `safe` is the letters and
 * then the long names, between spaces. A `:` after one means that it takes a value, which may be the next argument.
 */
export function readArguments(args: readonly string[], safe: string): Arguments | null {
  const [letters = '', ...names] = safe.split(/\s+/)
  const options = new Map<string, string[]>()
  const operands: string[] = []
  const add = (name: string, value = ''): unknown => options.set(name, [...(options.get(name) ?? []), value])
  const rest = [...args]
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (arg === '--') operands.push(...rest.splice(0))
    else if (arg.startsWith('--')) {
      const [name = '', ...value] = arg.slice(2).split('=')
      if (!names.includes(name) && !names.includes(`${name}:`)) return null
      add(name, value.length === 0 && names.includes(`${name}:`) ? rest.shift() : value.join('='))
    } else if (arg.startsWith('-') && arg !== '-') {
      for (let at = 1; at < arg.length; at++) {
        const letter = arg.charAt(at)
        // `#` stands for the digits, as in `head -20`.
        if (
          /[:#]/.test(letter) ||
          !(letters.includes(letter) || (/\d/.test(letter) && letters.includes('#')))
        )
          return null
        if (letters.includes(`${letter}:`)) {
          add(letter, arg.slice(at + 1) || rest.shift())
          break
        }
        add(letter)
      }
    } else operands.push(arg)
  }
  return { options, operands }
}
