import { randomUUID } from 'node:crypto'
import { rm } from 'node:fs/promises'
import path from 'node:path'
import type { Worker } from 'node:worker_threads'
import { errorMessage } from '#contract/errors'
import { temporaryFileIn } from '../system/fs/temporary-files'
import { waitFor } from '../system/waiting'
import type { ScannerReply, ScannerRequest, ScannerSetup } from './protocol'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startWorker from './worker/scanner-thread?nodeWorker'

/** A thread cannot be ended while a call hangs on a dead mount. */
const END_LIMIT_MS = 1000
/** A scan makes much short-lived garbage, for which V8 would otherwise reserve 48 MB. */
const YOUNG_GENERATION_MB = 6

/** The main thread's end of one scanning thread. Its requests never reject. */
export class Scanner {
  readonly #worker: Worker
  readonly #temporary: string
  readonly #savedFile: string
  readonly #heldFolder: string
  readonly #waiting: ((reply: ScannerReply) => void)[] = []
  #failure: ScannerReply | null = null

  constructor(setup: Omit<ScannerSetup, 'temporary' | 'savedFile'>) {
    const name = `${process.pid}-${randomUUID()}`
    this.#savedFile = path.join(setup.snapshotFolder, `${name}.trees`)
    this.#heldFolder = path.join(setup.heldFolder, name)
    this.#temporary = temporaryFileIn(setup.snapshotFolder)
    this.#worker = startWorker({
      workerData: {
        ...setup,
        temporary: this.#temporary,
        savedFile: this.#savedFile,
        heldFolder: this.#heldFolder,
      } satisfies ScannerSetup,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
    })
    this.#worker.on('message', (reply: ScannerReply) => this.#waiting.shift()?.(reply))
    this.#worker.on('error', (error) => this.#fail(errorMessage(error)))
    this.#worker.on('exit', () => this.#fail('The scan was cut short.'))
  }

  get hasEnded(): boolean {
    return this.#failure !== null
  }

  ask(request: ScannerRequest): Promise<ScannerReply> {
    if (this.#failure) return Promise.resolve(this.#failure)
    this.#worker.postMessage(request)
    return new Promise((resolve) => this.#waiting.push(resolve))
  }

  async end(): Promise<void> {
    this.#fail('The scan was cut short.')
    await waitFor(this.#worker.terminate(), END_LIMIT_MS)
    for (const own of [this.#temporary, this.#savedFile, this.#heldFolder])
      await rm(own, { force: true, recursive: true }).catch(() => undefined)
  }

  #fail(detail: string): void {
    this.#failure ??= { files: [], gaps: [{ reason: 'failed', detail }], storedBytes: 0 }
    for (const resolve of this.#waiting.splice(0)) resolve(this.#failure)
  }
}
