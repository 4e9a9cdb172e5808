import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { z } from 'zod'
import type { Problem } from '#contract/results'
import type { LanguageServerSettings } from '../../settings/settings'
import { Listeners } from '../../system/listeners'
import { waitFor } from '../../system/waiting'
import { readStart } from '../../system/fs/read'
import { MAX_EDIT_BYTES } from '../../workspace/files/files'
import { decodeText } from '../../workspace/text/text'
import type { Connection } from './connection'
import { diagnosticsSchema, problemsOf } from './diagnostics'
import { languageOf } from './discovery'

export const MAX_OPEN = 8
/** Some servers say nothing when nothing has changed, and some send syntax errors before the rest. */
const FIRST_REPORT_MS = 30_000
const REPORT_MS = 2000
const QUIET_MS = { versioned: 30, unversioned: 400 }

const publishedSchema = z.object({
  uri: z.string(),
  version: z.number().nullish(),
  diagnostics: diagnosticsSchema,
})
const pulledSchema = z.object({ items: diagnosticsSchema.default([]) })

interface OpenDocument {
  text: string
  version: number
  /** The version that `problems` are about. 0 before the first report. */
  reported: number
  problems: Problem[]
}

export function uriOf(file: string): string {
  return pathToFileURL(file).href
}

/** Servers spell a drive in lower case. Another kind of address is left as it is. */
export function fileOf(uri: string): string {
  return uri.startsWith('file:') ? fileURLToPath(uri).replace(/^[a-z]:/, (drive) => drive.toUpperCase()) : uri
}

export async function textOnDisk(file: string, encoding: string | undefined): Promise<string | null> {
  const bytes = await readStart(file, MAX_EDIT_BYTES + 1).catch(() => null)
  return bytes && bytes.length <= MAX_EDIT_BYTES
    ? (decodeText(bytes, { project: encoding })?.text ?? null)
    : null
}

/** The few files that a server has open, with its latest word on each. Calls must not overlap. */
export class Documents {
  readonly #connection: Connection
  readonly #settings: LanguageServerSettings
  /** Least recently used first. */
  readonly #open = new Map<string, OpenDocument>()
  readonly #reports = new Listeners()
  #quietUntil = 0

  constructor(connection: Connection, settings: LanguageServerSettings) {
    this.#connection = connection
    this.#settings = settings
    connection.onNotice('textDocument/publishDiagnostics', (params) => {
      const { uri = '', version, diagnostics = [] } = publishedSchema.safeParse(params).data ?? {}
      const document = this.#open.get(fileOf(uri))
      if (!document) return
      Object.assign(document, {
        reported: version ?? document.version,
        problems: problemsOf(fileOf(uri), diagnostics),
      })
      this.#quietUntil = Date.now() + QUIET_MS[version ? 'versioned' : 'unversioned']
      this.#reports.notify()
    })
  }

  get texts(): Map<string, string> {
    return new Map([...this.#open].map(([file, { text }]) => [file, text]))
  }

  /** Gives the server this text for the file, whatever is on disk. `null` closes it. */
  show(file: string, text: string | null): void {
    const uri = uriOf(file)
    const document = this.#open.get(file)
    this.#open.delete(file)
    if (text === null)
      return document && this.#connection.tell('textDocument/didClose', { textDocument: { uri } })

    this.#open.set(file, document ?? { text, version: 1, reported: 0, problems: [] })
    if (!document) {
      const languageId = languageOf(this.#settings, file)
      this.#connection.tell('textDocument/didOpen', { textDocument: { uri, languageId, version: 1, text } })
    } else if (document.text !== text) {
      document.text = text
      const textDocument = { uri, version: ++document.version }
      this.#connection.tell('textDocument/didChange', { textDocument, contentChanges: [{ text }] })
    }
    const [oldest] = this.#open.keys()
    if (oldest && this.#open.size > MAX_OPEN) this.show(oldest, null)
  }

  /** Commands and the user change files too. */
  async catchUp(encoding: string | undefined, except?: string): Promise<void> {
    for (const [file, text] of this.texts) {
      const now = file === except ? text : await textOnDisk(file, encoding)
      if (now !== text) this.show(file, now)
    }
  }

  /** By open file. */
  async problems(): Promise<Map<string, Problem[]>> {
    if (!this.#connection.answersDiagnostics) await this.#awaitReports()
    const pull = async (file: string): Promise<Problem[]> => {
      const answer = await this.#connection.ask('textDocument/diagnostic', {
        textDocument: { uri: uriOf(file) },
      })
      return problemsOf(file, pulledSchema.parse(answer ?? {}).items)
    }
    const entries = [...this.#open].map(async ([file, { problems }]): Promise<[string, Problem[]]> => [
      file,
      this.#connection.answersDiagnostics ? await pull(file) : problems,
    ])
    return new Map(await Promise.all(entries))
  }

  async #awaitReports(): Promise<void> {
    const behind = (): OpenDocument[] =>
      [...this.#open.values()].filter(({ version, reported }) => reported < version)
    let stop = (): void => {}
    const caughtUp = new Promise<void>((resolve) => {
      stop = this.#reports.add(() => behind().length === 0 && resolve())
      if (behind().length === 0) resolve()
    })
    await waitFor(
      Promise.race([caughtUp, this.#connection.ended]),
      behind().some(({ reported }) => reported === 0) ? FIRST_REPORT_MS : REPORT_MS,
    )
    stop()
    for (const document of behind()) document.reported = document.version
    for (let rounds = 0; rounds < 10 && Date.now() < this.#quietUntil; rounds++)
      await sleep(this.#quietUntil - Date.now())
  }
}
