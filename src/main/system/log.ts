import { once } from 'node:events'
import { appendFileSync, mkdirSync, readdirSync } from 'node:fs'
import { mkdir, readdir, readFile } from 'node:fs/promises'
import path from 'node:path'
import type { RollingFile } from 'pino-roll'
import { errorCode, isMissing, unlessMissing } from './errors'
import { describeError, formatEntry, type LogEntry } from './log-format'

const ROTATION = { size: '2m', limit: { count: 3, removeOtherLogFiles: true } }
/** `private-files.ts` logs its failures, so the log cannot use it. */
const PRIVATE_FOLDER = { recursive: true, mode: 0o700 }
const PRIVATE_FILE_MODE = 0o600
const WRITE_DELAY_MS = 100
const MAX_WAITING_ENTRIES = 2000

let folder: string | undefined
let hideKnownSecrets = (text: string): string => text
let stream: RollingFile | undefined
let timer: NodeJS.Timeout | undefined
let writing = Promise.resolve()
const waiting: LogEntry[] = []

/**
 * Starts writing the diagnostic log in `logFolder`, including what was logged before. `hideSecrets` sees every
 * line before it is written. It can be given in a later call, once the secrets are known.
 */
export function startLog(logFolder: string, hideSecrets?: (text: string) => string): void {
  if (!folder) process.on('exit', writeAtExit)
  else if (folder !== logFolder) writing = writing.then(closeFile)
  folder = logFolder
  if (hideSecrets) hideKnownSecrets = hideSecrets
  scheduleWrite()
}

/** Never pass a file's contents, a message's text or a command's output. */
export function logInfo(message: string): void {
  add('info', [message])
}

/** Logs an error with its stack and causes. `action` says what failed, as in "remove a temporary folder". */
export function logError(action: string, error: unknown): void {
  const [summary, ...details] = describeError(error)
  add('error', [`Could not ${action}: ${summary}`, ...details])
}

/** For `promise.catch(…)`, where the work can go on without the result. */
export function logged(action: string): (error: unknown) => undefined {
  return (error) => {
    logError(action, error)
  }
}

/** Like `logged`, where a missing file is expected and is not worth a line. */
export function loggedUnlessMissing(action: string): (error: unknown) => undefined {
  return (error) => {
    if (!isMissing(error)) logError(action, error)
  }
}

/** Like `logged`, for creating something that may well exist already. */
export function loggedUnlessExisting(action: string): (error: unknown) => undefined {
  return (error) => {
    if (errorCode(error) !== 'EEXIST') logError(action, error)
  }
}

/** Writes the waiting entries now, and closes the file until the next entry. Never rejects. */
export async function flushLog(): Promise<void> {
  await writeInOrder()
  await (writing = writing.then(closeFile))
}

/** The last whole lines of the log, from all processes. */
export async function readLogEnd(maxCharacters: number): Promise<string> {
  await flushLog()
  if (!folder) return ''
  let text = ''
  for (const number of parseNumbers((await unlessMissing(readdir(folder))) ?? [])) {
    text = ((await unlessMissing(readFile(logFile(folder, number), 'utf8'))) ?? '') + text
    if (text.length > maxCharacters) return text.slice(text.indexOf('\n', text.length - maxCharacters) + 1)
  }
  return text
}

function add(level: LogEntry['level'], lines: string[]): void {
  if (waiting.push({ at: new Date(), level, lines }) > MAX_WAITING_ENTRIES) waiting.shift()
  scheduleWrite()
}

function scheduleWrite(): void {
  if (folder) timer ??= setTimeout(() => void writeInOrder(), WRITE_DELAY_MS).unref()
}

function takeWaiting(): string {
  return waiting
    .splice(0)
    .map((entry) => formatEntry(entry, hideKnownSecrets))
    .join('')
}

const logFile = (logFolder: string, number = 1): string => path.join(logFolder, `coppice.${number}.log`)

/** The numbers of the log's files, newest first. */
function parseNumbers(names: readonly string[]): number[] {
  return names
    .flatMap((name) => /^coppice\.(\d{1,15})\.log$/.exec(name)?.[1] ?? [])
    .map(Number)
    .sort((one, other) => other - one)
}

/** On a full or read-only disk the entries are dropped, and the next entry tries again. */
function writeInOrder(): Promise<void> {
  clearTimeout(timer)
  timer = undefined
  return (writing = writing.then(write).catch(() => {
    waiting.length = 0
    stream?.destroy()
    stream = undefined
  }))
}

async function write(): Promise<void> {
  if (!folder || waiting.length === 0) return
  stream ??= await openFile(folder)
  stream.write(takeWaiting())
  await once(stream, 'drain')
}

/** Pino-roll appends to numbered files and never renames one, so several processes can share the folder. */
async function openFile(logFolder: string): Promise<RollingFile> {
  const [{ default: roll }] = await Promise.all([import('pino-roll'), mkdir(logFolder, PRIVATE_FOLDER)])
  const opened = await roll({
    ...ROTATION,
    file: path.join(logFolder, 'coppice.log'),
    mode: PRIVATE_FILE_MODE,
  })
  // An error reaches `write` through `once`, or concerns only the removal of an old file.
  opened.on('error', () => {})
  await once(opened, 'ready')
  return opened
}

function closeFile(): void {
  stream?.end()
  stream = undefined
}

/** Only synchronous calls finish during an exit. The stream's own `flushSync` never returns on a full disk. */
function writeAtExit(): void {
  if (!folder || waiting.length === 0) return
  try {
    mkdirSync(folder, PRIVATE_FOLDER)
    const [newest] = parseNumbers(readdirSync(folder))
    appendFileSync(logFile(folder, newest), takeWaiting(), { mode: PRIVATE_FILE_MODE })
  } catch {
    // The disk is full or read-only, so there is nowhere to report this.
  }
}
