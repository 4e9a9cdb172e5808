import { open, readdir, readFile, rm, stat, utimes } from 'node:fs/promises'
import path from 'node:path'
import type { LogHeader } from '#contract/entries'
import { isRecord, parseJson } from '#contract/json'
import { LOG_SUFFIX, parseHeader, splitAtZeros } from '../../history/log-format'
import { unlessMissing } from '../../system/errors'
import { afterMoves, type Move } from '../../system/fs/moves'
import { writePrivateFile } from '../../system/fs/private-files'
import { loggedUnlessMissing } from '../../system/log'
import { dashedName, MAX_PROJECT_NAME_LENGTH, type StoragePaths } from '../../system/storage/paths'

const HEADER_BYTES = 16 * 1024
/** What was said or printed stays as it was, even where it begins with a path. */
const TEXT_FIELDS = ['text', 'output', 'title']

export interface StoredLog {
  file: string
  /** The path of its project. */
  root: string
}

export async function projectFolders(storage: StoragePaths): Promise<string[]> {
  const parent = path.join(storage.home, 'projects')
  return ((await unlessMissing(readdir(parent))) ?? []).map((name) => path.join(parent, name))
}

export async function logFilesIn(folder: string): Promise<string[]> {
  const names = (await unlessMissing(readdir(folder))) ?? []
  return names.filter((name) => name.endsWith(LOG_SUFFIX)).map((name) => path.join(folder, name))
}

export async function readHeader(file: string): Promise<LogHeader | null> {
  const handle = await open(file)
  const { buffer } = await handle.read(Buffer.alloc(HEADER_BYTES)).finally(() => handle.close())
  return parseHeader(splitAtZeros(buffer.toString().split('\n')[0] ?? '')[0] ?? '')
}

/** The logs of the sessions in the folders that moved. */
export async function findLogs(storage: StoragePaths, moves: readonly Move[]): Promise<StoredLog[]> {
  const starts = moves.map(({ from }) => dashedName(from).slice(0, MAX_PROJECT_NAME_LENGTH))
  const logs: StoredLog[] = []
  for (const folder of await projectFolders(storage)) {
    if (!starts.some((start) => path.basename(folder).startsWith(start))) continue
    const owner = moves.find(({ from }) => storage.project(from) === folder)?.from
    for (const file of await logFilesIn(folder)) {
      // A log with a damaged header goes with the folder that it lies in.
      const root = (await readHeader(file).catch(loggedUnlessMissing("read a log's header")))?.cwd ?? owner
      if (root && afterMoves(moves, root) !== root) logs.push({ file, root })
    }
  }
  return logs
}

/** JSON in which each path is as after the moves. */
export function movedJson(value: unknown, moves: readonly Move[]): string {
  return JSON.stringify(value, (key, inner: unknown) =>
    typeof inner === 'string' && !TEXT_FIELDS.includes(key) ? afterMoves(moves, inner) : inner,
  )
}

function movedLine(line: string, root: string, moves: readonly Move[]): string | null {
  const value = parseJson(line.trim())
  if (!isRecord(value)) return null
  if (value.type !== 'system' || typeof value.text !== 'string') return movedJson(value, moves)
  const to = afterMoves(moves, root)
  const note = `The project folder has moved. Where earlier messages name ${root}, use ${to}.`
  const prompt = value.text.replace(/\n\nThe project folder has moved\. .*$/, '').replaceAll(root, () => to)
  return JSON.stringify({ ...value, text: `${prompt}\n\n${note}` })
}

/** Writes the log for the project's new path, and only then removes the old one. Damage stays in it. */
export async function moveLog(
  storage: StoragePaths,
  { file, root }: StoredLog,
  moves: readonly Move[],
): Promise<void> {
  const target = path.join(storage.project(afterMoves(moves, root)), path.basename(file))
  const { atime, mtime } = await stat(file)
  const bytes = await readFile(file)
  const parts: Buffer[] = []
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length
    const pieces = splitAtZeros(bytes.toString('utf8', start, end).trimEnd())
    const moved = pieces.map((piece) => movedLine(piece, root, moves))
    const line = `${moved.map((text, at) => text ?? pieces[at]).join('\0')}\n`
    parts.push(moved.some(Boolean) ? Buffer.from(line) : bytes.subarray(start, end))
    start = end
  }
  await writePrivateFile(target, Buffer.concat(parts))
  // The order of the sessions comes from this time.
  await utimes(target, atime, mtime)
  // On a disk that ignores case, the two names may be one file.
  if (!(await isSameFile(file, target))) await rm(file)
}

async function isSameFile(one: string, other: string): Promise<boolean> {
  return (await stat(one, { bigint: true })).ino === (await stat(other, { bigint: true })).ino
}
