import { realpath } from 'node:fs/promises'
import path from 'node:path'
import { expandBraces, globMatcher, hasGlob, unquoted } from '../../../permissions/shell/patterns'
import { nativePath } from '../../../permissions/shell/arguments'
import type { Places } from '../../../permissions/shell/steps'
import { isInside } from '../../../system/fs/paths'

/** Says of an absolute path whether it is the one that was named, lies inside that one, or neither. */
export type PathMatcher = (file: string) => 'same' | 'inside' | null

const foldCase = (text: string): string => (process.platform === 'linux' ? text : text.toLowerCase())

function matchSegments(segments: readonly string[], names: readonly string[]): ReturnType<PathMatcher> {
  const [[segment, ...later], [name, ...deeper]] = [segments, names]
  if (segment === undefined) return name === undefined ? 'same' : 'inside'
  if (name === undefined) return null
  if (segment === '**') return matchSegments(later, names) ?? matchSegments(segments, deeper)
  // The matcher knows only plain sets, so any set stands for one character.
  return globMatcher(segment.replace(/(?<!\\)\[.+?\]+/g, '?'))(name) ? matchSegments(later, deeper) : null
}

/** Follows the links in as much of the path as still exists. */
async function resolveLinks(target: string): Promise<string> {
  const parent = path.dirname(target)
  if (parent === target) return target
  return realpath(target).catch(async () => path.join(await resolveLinks(parent), path.basename(target)))
}

async function matchersAt(pattern: string, place: string | null): Promise<PathMatcher[]> {
  const segments = pattern.split('/')
  const firstGlob = segments.findIndex(hasGlob)
  const plain = firstGlob < 0 ? segments : segments.slice(0, firstGlob)
  const start = nativePath(unquoted(plain.join('/')))
  const clean = (parts: string[]): string[] => parts.filter((part) => !/^\.{0,2}$/.test(part)).map(foldCase)
  if (place === null && !path.isAbsolute(start))
    return [(file) => matchSegments(['**', ...clean(segments)], foldCase(file).split(path.sep))]

  const spelled = path.resolve(place ?? '', start)
  // A command may change a link itself, or what the link leads to.
  const link = path.join(await resolveLinks(path.dirname(spelled)), path.basename(spelled))
  const globs = clean(segments.slice(plain.length))
  return [...new Set([spelled, link, await resolveLinks(spelled)])].map(foldCase).map((base) => (file) => {
    if (!isInside(base, foldCase(file))) return null
    return matchSegments(globs, path.relative(base, foldCase(file)).split(path.sep).filter(Boolean))
  })
}

/** Matches what these shell patterns name from any of the folders that the shell may be in. */
export async function matchNamed(patterns: readonly string[], places: Places): Promise<PathMatcher> {
  const expanded = patterns.filter(Boolean).flatMap((pattern) => expandBraces(pattern) ?? [])
  const all = expanded.flatMap((pattern) => places.map((place) => matchersAt(pattern, place)))
  const matchers = (await Promise.all(all)).flat()
  return (file) => {
    const found = matchers.map((matcher) => matcher(file))
    return found.includes('same') ? 'same' : found.includes('inside') ? 'inside' : null
  }
}
