import path from 'node:path'
import { shownPath } from '../../system/fs/paths'
import type { FileInfo } from '../../workspace/files/files'
import type { RipgrepOutcome } from '../../system/process/ripgrep'
import { MAX_SEARCH_SECONDS } from '../../workspace/search/search'
import type { Workspace } from '../../workspace/workspace'
import type { PathMatcher } from '../../system/fs/path-patterns'
import { MAX_RESULT_CHARACTERS, type PreparedCall, type ToolOutput } from '../pipeline/tool'

/** What a listing may fill, leaving room for the notes after it. */
export const MAX_LISTING_CHARACTERS = MAX_RESULT_CHARACTERS - 2000

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

export function formatSize(bytes: number): string {
  if (bytes < 1024) return counted(bytes, 'byte')
  if (bytes < 1024 * 1024) return `${Math.round(bytes / 1024)} KB`
  return `${Number((bytes / 1024 / 1024).toFixed(1))} MB`
}

export function fitting(lines: readonly string[]): string[] {
  let room = MAX_LISTING_CHARACTERS
  return lines.filter((line) => (room -= line.length + 1) >= 0)
}

/** Notes go in brackets after a blank line, so that they are not taken for content. */
export function withNotes(lines: readonly string[], notes: readonly string[]): string {
  return [lines.join('\n'), notes.map((note) => `[${note}]`).join('\n')].filter(Boolean).join('\n\n')
}

export function searchNotes({ timedOut, errors }: RipgrepOutcome): string[] {
  const notes: string[] = []
  if (timedOut) notes.push(`The search was cut off after ${MAX_SEARCH_SECONDS} s. Give a narrower path.`)
  if (errors) notes.push(`Some paths could not be searched: ${errors.slice(0, 500)}`)
  return notes
}

/** Describes the file or folder at a real path. If there is none, the error suggests similar names. */
export async function requireExisting({ root, files }: Workspace, target: string): Promise<FileInfo> {
  const info = await files.info(target)
  if (info) return info
  const near = (await files.nearPaths(target)).map((other) => shownPath(root, other))
  const next = near.length > 0 ? `Did you mean ${near.join(' or ')}?` : 'Find the right path with Glob or LS.'
  throw new Error(`${shownPath(root, target)} does not exist. ${next}`)
}

export function requireFile(name: string, info: FileInfo): void {
  if (info.kind === 'folder') throw new Error(`${name} is a folder. Name a file, or list it with LS.`)
  if (info.kind !== 'file') {
    throw new Error(`${name} is a ${info.kind}, not a regular file. If you need it, use Bash with a timeout.`)
  }
}

export async function requireFolder(workspace: Workspace, target: string): Promise<void> {
  const { kind } = await requireExisting(workspace, target)
  const name = shownPath(workspace.root, target)
  if (kind !== 'folder') throw new Error(`${name} is a ${kind}, not a folder. Name the folder that holds it.`)
}

/**
 * The call that reads one file or folder. `read` gets the real path, and tests for names relative to it. They check
 * each name under the real path and under the link that led there.
 */
export async function prepareRead(
  spelled: string,
  { files }: Workspace,
  read: (target: string, tests: Record<'isHidden' | 'isUnreadable', PathMatcher>) => Promise<ToolOutput>,
): Promise<PreparedCall> {
  const target = await files.resolve(spelled)
  const link = files.spelling(spelled)
  const bases = [...new Set([target, link])]
  const relative =
    (matches: PathMatcher): PathMatcher =>
    (name, isFolder) =>
      bases.some((base) => matches(path.join(base, name), isFolder))
  return {
    effects: [{ kind: 'read', path: target, link }],
    async run({ isHidden, isUnreadable = isHidden }) {
      await files.confirm(spelled, target)
      return read(target, { isHidden: relative(isHidden), isUnreadable: relative(isUnreadable) })
    },
  }
}
