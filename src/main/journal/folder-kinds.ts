import path from 'node:path'
import { isInside } from '../system/fs/paths'

/** Folders of dependencies and caches, which are large and which a tool can make again. */
export const REPLACEABLE = [
  ['node_modules', 'bower_components', '.pnpm-store', '.next', '.nuxt', '.svelte-kit', '.turbo'],
  ['.parcel-cache', '.venv', 'venv', '__pycache__', '.tox', '.mypy_cache', '.pytest_cache', '.ruff_cache'],
  ['.gradle', '.terraform', '.dart_tool'],
].flat()

export const OTHER_REPOSITORIES = ['.hg', '.svn', '.jj']

/** A tool puts one of these files into a folder that it can make again. Cargo does so in `target`. */
export const CACHE_MARKERS = ['CACHEDIR.TAG', 'pyvenv.cfg']

const BUILD_OUTPUT =
  /^(_?build|dist|target|out|bin|obj|coverage|htmlcov|_site|\.cache|\.build|cmake-build-.+|.+\.egg-info)$/

/** Whether a folder holds only dependencies or a cache, which can be made again. */
export function isReplaceable(folder: string): boolean {
  return REPLACEABLE.includes(path.basename(folder))
}

/** Whether an ignored folder has a name that builds use. People also keep their own files in such folders. */
export function isBuildOutput(folder: string): boolean {
  return BUILD_OUTPUT.test(path.basename(folder))
}

/** The most paths that a snapshot has of a project, an added folder or a named folder. */
export const MAX_PATHS = 1_000_000

/** A home folder, a parent of one or a root is never scanned as a whole. */
export function isTooWide(folder: string, homes: readonly string[]): boolean {
  return path.dirname(folder) === folder || homes.some((home) => isInside(folder, home))
}

/** Copies leave this much of the disk free. */
export const RESERVED_DISK_BYTES = 256 * 1024 * 1024
