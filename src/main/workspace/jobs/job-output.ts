import type { Readable } from 'node:stream'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { appendFile, readdir, rm, stat } from 'node:fs/promises'
import path from 'node:path'
import type { Secrets } from '../../system/secrets/secrets'
import { waitFor } from '../../system/waiting'
import { OutputCleaner } from './output-cleaner'
import { EXCERPT_CHARACTERS, OutputExcerpt, type OutputKind, takeEnd } from './output-excerpt'
import { unlessMissing } from '../../system/errors'
import { makePrivateFolder, PRIVATE_FILE_MODE } from '../../system/fs/private-files'
import { logError } from '../../system/log'

export const LATEST_CHARACTERS = 8000
const SHOW_EVERY_MS = 100
/** Beyond this much output the window is updated less often, which saves time and memory. */
const FLOOD_CHARACTERS = 10_000_000
const SHOW_FLOOD_EVERY_MS = 1000
const DRAIN_MS = 100

interface JobOutputOptions {
  pipes: Readable[]
  file: OutputFile
  secrets: Secrets
  /** Of output that is not UTF-8. */
  encoding: string | null
}

/** Reads a job's pipes for as long as they are open, and keeps a bounded part of what came. */
export class JobOutput {
  /** Settles when no process holds the pipes any more. */
  readonly closed: Promise<unknown>
  readonly #cleaners: OutputCleaner[] = []
  #unread = new OutputExcerpt()
  /** The unfinished line that the last read ended with. */
  #previewed = ''
  #latest = ''
  #length = 0
  #isSaved = false
  #draining = false
  #show: ((output: string) => void) | null = null
  #showTimer: NodeJS.Timeout | undefined

  constructor(private readonly options: JobOutputOptions) {
    this.closed = Promise.all(options.pipes.map((pipe) => this.#follow(pipe)))
  }

  get isOpen(): boolean {
    return this.options.pipes.some((pipe) => !pipe.closed)
  }

  /** The end of the output, for the window. */
  get latest(): string {
    return takeEnd(this.#latest + this.#unfinished, LATEST_CHARACTERS)
  }

  /** Calls `show` with `latest` as output comes, a few times a second at most. `null` ends that. */
  watch(show: ((output: string) => void) | null): void {
    this.#show = show
    clearTimeout(this.#showTimer)
    this.#showTimer = undefined
    if (show && this.latest) this.#showSoon()
  }

  /** What has come since the last read, cut to fit in a result. */
  async read(kind: OutputKind = 'text'): Promise<string> {
    const { file } = this.options
    const excerpt = this.#unread
    const unfinished = this.#unfinished
    const previewed = this.#previewed
    this.#unread = new OutputExcerpt()
    this.#previewed = unfinished
    excerpt.add(unfinished)
    this.#isSaved ||= excerpt.isCut(kind)
    if (this.#isSaved) await file.flush()
    const text = excerpt.render(kind, file.describe())
    return text === previewed ? '' : text
  }

  /** Takes in what was written before the shell exited. A child may hold the pipes, so this is bounded. */
  async drain(): Promise<void> {
    this.#draining = true
    if ((await waitFor(this.closed, DRAIN_MS)) === 'timeout') {
      // On a busy machine the timer can fire before the pipes have been polled at all.
      await nextTurn()
      await nextTurn()
    }
    this.#draining = false
  }

  async close(): Promise<void> {
    for (const pipe of this.options.pipes) pipe.destroy()
    await this.closed
    if (this.#isSaved) await this.options.file.flush()
  }

  get #unfinished(): string {
    return this.#cleaners.map((cleaner) => cleaner.peek()).join('')
  }

  #follow(pipe: Readable): Promise<void> {
    const cleaner = new OutputCleaner(this.options.secrets, this.options.encoding)
    this.#cleaners.push(cleaner)
    pipe.on('data', (chunk: Buffer) => {
      this.#add(cleaner.write(chunk))
      if (this.#draining) return
      // One chunk for each turn of the event loop: a flood slows its writer, not the app.
      pipe.pause()
      setImmediate(() => pipe.resume())
    })
    return new Promise((resolve) => {
      // A broken pipe is closed next, so the error needs no handling.
      pipe.on('error', () => {})
      pipe.once('close', () => {
        this.#add(cleaner.end())
        resolve()
      })
    })
  }

  #add(text: string): void {
    this.#showSoon()
    if (!text) return
    this.#unread.add(text)
    this.#latest = text.length > LATEST_CHARACTERS ? text : this.#latest + text
    if (this.#latest.length > 2 * LATEST_CHARACTERS) this.#latest = takeEnd(this.#latest, LATEST_CHARACTERS)
    this.#length += text.length
    this.options.file.add(text)
    this.#isSaved ||= this.#length > EXCERPT_CHARACTERS
    if (this.#isSaved) void this.options.file.flush()
  }

  #showSoon(): void {
    if (!this.#show) return
    this.#showTimer ??= setTimeout(
      () => {
        this.#showTimer = undefined
        this.#show?.(this.latest)
      },
      this.#length > FLOOD_CHARACTERS ? SHOW_FLOOD_EVERY_MS : SHOW_EVERY_MS,
    )
  }
}

const MEGABYTE = 1024 * 1024
export const MAX_OUTPUT_FILE_BYTES = 8 * MEGABYTE
export const MAX_OUTPUT_FILES = 32
const NAME = /^output-\w+\.log$/

/** A job's output on disk, up to a cap. The cap also bounds what waits in memory for a slow disk. */
export class OutputFile {
  readonly #file: string
  #queue: Buffer[] = []
  #remainingBytes = MAX_OUTPUT_FILE_BYTES
  #full = false
  #failed = false
  #writing: Promise<void> | undefined

  constructor(folder: string, jobId: string) {
    this.#file = path.join(folder, `output-${jobId}.log`)
  }

  add(text: string): void {
    if (this.#full || this.#failed) return
    let bytes = Buffer.from(text)
    if (bytes.length > this.#remainingBytes) {
      this.#full = true
      let end = this.#remainingBytes
      while (end > 0 && (bytes.readUInt8(end) & 0xc0) === 0x80) end--
      bytes = bytes.subarray(0, end)
    }
    this.#remainingBytes -= bytes.length
    this.#queue.push(bytes)
  }

  /** Writes what has been added. Until the first call there is no file. Never rejects. */
  flush(): Promise<void> {
    this.#writing = (this.#writing ?? prepareFolder(path.dirname(this.#file)))
      .then(async () => {
        const queue = this.#queue
        this.#queue = []
        if (this.#failed || queue.length === 0) return
        await appendFile(this.#file, Buffer.concat(queue), { mode: PRIVATE_FILE_MODE })
      })
      .catch((error: unknown) => {
        logError('save a command’s output', error)
        this.#failed = true
      })
    return this.#writing
  }

  /** Tells the model where to find what a result leaves out. */
  describe(): string {
    if (this.#failed) return 'The output could not be saved to a file.'
    const part = this.#full ? `first ${MAX_OUTPUT_FILE_BYTES / MEGABYTE} MB of the` : 'whole'
    return `Use Read or Grep on this file for the ${part} output: ${this.#file}`
  }
}

/** Makes the folder, and drops its oldest output so that a long session cannot fill the disk. */
async function prepareFolder(folder: string): Promise<void> {
  await makePrivateFolder(folder)
  const files = (await readdir(folder))
    .filter((name) => NAME.test(name))
    .map((name) => path.join(folder, name))
  if (files.length < MAX_OUTPUT_FILES) return
  const dated = await Promise.all(
    files.map(async (file) => ({ file, time: (await unlessMissing(stat(file)))?.mtimeMs ?? 0 })),
  )
  const oldest = dated.sort((one, other) => other.time - one.time).slice(MAX_OUTPUT_FILES - 1)
  await Promise.all(oldest.map(({ file }) => rm(file, { force: true })))
}
