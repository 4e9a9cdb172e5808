import { readFile, rename } from 'node:fs/promises'
import { parse, type ParseError } from 'jsonc-parser'
import type { z } from 'zod'
import { unlessMissing } from './errors'
import { Locks } from './locks'
import { writePrivateFile } from './private-files'

/** Compiling a schema costs more than these small files repay. */
const ONCE = { jitless: true }

export interface StoredJsonOptions<Value> {
  file: string
  /** Includes the format's `version`. */
  schema: z.ZodType<Value>
  empty: Value
  /** Told the new name of a file that could not be understood. */
  onSetAside(file: string): void
}

/** One small JSON file of our own: read afresh, written atomically, and never overwritten unread. */
export class StoredJson<Value> {
  readonly #options: StoredJsonOptions<Value>
  readonly #locks = new Locks()

  constructor(options: StoredJsonOptions<Value>) {
    this.#options = options
  }

  read(): Promise<Value> {
    return this.#locks.hold([this.#options.file], () => this.#load())
  }

  update(change: (value: Value) => Value): Promise<Value> {
    return this.#locks.hold([this.#options.file], async () => {
      const value = change(await this.#load())
      await writePrivateFile(this.#options.file, `${JSON.stringify(value, null, 2)}\n`)
      return value
    })
  }

  async #load(): Promise<Value> {
    const { file, schema, empty } = this.#options
    const bytes = await unlessMissing(readFile(file))
    if (!bytes) return empty

    const errors: ParseError[] = []
    const parsed = schema.safeParse(parse(decode(bytes), errors, { allowTrailingComma: true }), ONCE)
    if (parsed.success && errors.length === 0) return parsed.data

    const aside = `${file}.unreadable-${Date.now()}`
    await rename(file, aside)
    this.#options.onSetAside(aside)
    return empty
  }
}

/** Windows editors save with a byte order mark, which the decoder drops, and some save as UTF-16. */
function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString('hex')
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8'
  return new TextDecoder(encoding).decode(bytes)
}
