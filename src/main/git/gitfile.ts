import path from 'node:path'

/** The git directory that the text of a `.git` file in `top` names. */
export function directoryNamedIn(text: string, top: string): string | null {
  const named = /^gitdir: (.+)/.exec(text)?.[1]?.trim()
  return named ? path.resolve(top, named) : null
}
