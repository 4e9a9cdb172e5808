// Lists of files. Paths are relative to git's folder, with `/`.
import type { Git } from './git'
import { joinRecords, readRecords } from './runner'

export const SUBMODULE_MODE = '160000'

export interface TrackedFile {
  path: string
  mode: string
  id: string
  /** 0, or in a conflict 1 for the merge base, 2 for "ours" and 3 for "theirs". */
  stage: number
  /** Either mark hides a file's changes from `git status`. */
  isAssumedUnchanged: boolean
  isSkipped: boolean
}

async function readIndex(git: Git, ...options: string[]): Promise<TrackedFile[]> {
  return (await readRecords(git, ['ls-files', '-z', '--stage', '-v', ...options])).map((record) => {
    const tab = record.indexOf('\t')
    const [tag = '', mode = '', id = '', stage] = record.slice(0, tab).split(' ')
    const [isAssumedUnchanged, isSkipped] = [tag !== tag.toUpperCase(), tag.toUpperCase() === 'S']
    return { path: record.slice(tab + 1), mode, id, stage: Number(stage), isAssumedUnchanged, isSkipped }
  })
}

/** The whole index, or its entries at and under `paths`. */
export function listIndex(git: Git, paths: readonly string[] = []): Promise<TrackedFile[]> {
  return readIndex(git, '--', ...paths.map((file) => `:(literal)${file}`))
}

/** One entry for each side of each conflict. */
export function listUnmerged(git: Git): Promise<TrackedFile[]> {
  return readIndex(git, '--unmerged')
}

export function listTracked(git: Git): Promise<string[]> {
  return readRecords(git, ['ls-files', '-z'])
}

/** Without ignored files, and those that match `excluded`. A nested repository is one path that ends in `/`. */
export function listUntracked(git: Git, excluded: readonly string[] = []): Promise<string[]> {
  const patterns = excluded.map((pattern) => `--exclude=${pattern}`)
  return readRecords(git, ['ls-files', '-z', '--others', '--exclude-standard', ...patterns])
}

/** The same without nested repositories. */
export async function listUntrackedFiles(git: Git, excluded?: readonly string[]): Promise<string[]> {
  return (await listUntracked(git, excluded)).filter((file) => !file.endsWith('/'))
}

/** All in a folder that is not tracked, ignored files included. */
export function listUntrackedIn(git: Git, folder: string): Promise<string[]> {
  return readRecords(git, ['ls-files', '-z', '--others', '--', `:(literal)${folder}`])
}

/** Ignored files and folders, without what is inside those folders. */
export function listIgnored(git: Git): Promise<string[]> {
  return readRecords(git, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'])
}

/** Those of the paths that the ignore rules match. The files need not exist. */
export async function selectIgnored(git: Git, paths: readonly string[]): Promise<Set<string>> {
  // The prefix keeps a name that starts with a colon from being read as a pathspec.
  const options = { input: joinRecords(paths.map((file) => `./${file}`)), expected: [1] }
  const ignored = await readRecords(git, ['check-ignore', '--no-index', '-z', '--stdin'], options)
  return new Set(ignored.map((file) => file.slice('./'.length)))
}

/** A clean filter can hide content from git, as one that strips a notebook's output does. LFS hides none. */
export function listFiltered(git: Git): Promise<string[]> {
  const others = [':(exclude,attr:!filter)', ':(exclude,attr:filter=lfs)']
  return readRecords(git, ['ls-files', '-z', '--', '.', ...others])
}
