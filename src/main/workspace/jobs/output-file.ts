import { appendFile, readdir, rm, stat } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../../system/errors'
import { makePrivateFolder, PRIVATE_FILE_MODE } from '../../system/fs/private-files'

const MEGABYTE = 1024 * 1024
export const MAX_OUTPUT_FILE_BYTES = 8 * MEGABYTE
export const MAX_OUTPUT_FILES = 32
const NAME = /^output-\w+\.log$/

/** A job's output on disk, up to a cap. The cap also bounds what waits in memory for a slow disk. */
export class OutputFile {
  readonly #file: string
  #queue: Buffer[] = []
  #room = MAX_OUTPUT_FILE_BYTES
  #full = false
  #failed = false
  #writing: Promise<void> | undefined

  constructor(folder: string, jobId: string) {
    this.#file = path.join(folder, `output-${jobId}.log`)
  }

  add(text: string): void {
    if (this.#full || this.#failed) return
    let bytes = Buffer.from(text)
    if (bytes.length > this.#room) {
      this.#full = true
      let end = this.#room
      while (end > 0 && (bytes.readUInt8(end) & 0xc0) === 0x80) end--
      bytes = bytes.subarray(0, end)
    }
    this.#room -= bytes.length
    this.#queue.push(bytes)
  }

  /** Writes what has been added. Until the first call there is no file. Never rejects. */
  flush(): Promise<void> {
    this.#writing = (this.#writing ?? makeRoom(path.dirname(this.#file)))
      .then(async () => {
        const queue = this.#queue
        this.#queue = []
        if (this.#failed || queue.length === 0) return
        await appendFile(this.#file, Buffer.concat(queue), { mode: PRIVATE_FILE_MODE })
      })
      .catch(() => {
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
async function makeRoom(folder: string): Promise<void> {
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
