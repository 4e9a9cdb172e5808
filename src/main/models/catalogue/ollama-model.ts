import { freemem, totalmem } from 'node:os'
import { z } from 'zod'
import { MIN_CONTEXT_WINDOW } from '#contract/model-options'
import { maybe, maybeNumber, maybeText } from '../protocols/lenient'
import { ollamaPath, tagsSchema } from '../protocols/ollama/adapter'
import { fetchOptional, type Probe } from './server-facts'

/** Ollama advises 64,000 for agents. `usual` is for a machine whose memory is not known. */
const WINDOWS = { most: 65_536, usual: 32_768, least: 16_384, lastTry: 4096 }
/** The part of the memory beside the weights that the context may take. */
const CONTEXT_SHARE = 0.5
const LOAD_MS = 300_000
const THIS_MACHINE = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/

const showSchema = z
  .object({
    capabilities: maybe(z.array(z.string())),
    parameters: maybeText,
    remote_host: maybeText,
    model_info: maybe(z.record(z.string(), z.unknown())),
  })
  .refine(({ capabilities, model_info }) => capabilities ?? model_info)
type Shown = z.infer<typeof showSchema>

const runningSchema = z.object({
  models: z.array(z.object({ name: z.string(), size: maybeNumber, context_length: maybeNumber })),
})

function ask<Value>(
  probe: Probe,
  route: string,
  schema: z.ZodType<Value>,
  body?: object,
): Promise<Value | undefined> {
  return fetchOptional(probe, (basePath) => ollamaPath(basePath, route), schema, body)
}

function findNamed<Entry extends { name: string }>(
  list: { models: Entry[] } | undefined,
  model: string,
): Entry | undefined {
  const wanted = model.toLowerCase()
  return list?.models.find(({ name }) => [wanted, `${wanted}:latest`].includes(name.toLowerCase()))
}

/** A number from the model's file. Where each layer has its own, their mean. */
function readInfo({ model_info: info = {} }: Shown, key: string): number | undefined {
  const values = [info[`${String(info['general.architecture'])}.${key}`]].flat().map(Number)
  return values.reduce((sum, value) => sum + value, 0) / values.length || undefined
}

/** Each layer keeps a key and a value of two-byte numbers for each token. `NaN` if the file does not tell. */
function bytesPerToken(shown: Shown): number {
  const read = (key: string): number => readInfo(shown, key) ?? NaN
  const heads = read('attention.head_count')
  const keyLength = read('attention.key_length') || read('embedding_length') / heads
  const valueLength = read('attention.value_length') || keyLength
  return read('block_count') * (read('attention.head_count_kv') || heads) * (keyLength + valueLength) * 2
}

/** A power of two, so that small changes of the free memory do not make the next run load the model again. */
export function windowWithin(freeBytes: number, tokenBytes: number): number {
  const tokens = 2 ** Math.floor(Math.log2(Math.max(1, (freeBytes * CONTEXT_SHARE) / tokenBytes)))
  return Number.isNaN(tokens) ? WINDOWS.usual : Math.min(WINDOWS.most, Math.max(WINDOWS.least, tokens))
}

/** One model of an Ollama server: what it can do, and the context size to ask for. */
export class OllamaModel {
  /** The size that the server has loaded the model with, when it last had. */
  loadedWindow: number | undefined
  readonly maximum: number
  #window: number
  /** Ollama loads the model again whenever the size changes, so it is chosen once. */
  #isSettled: boolean

  /** `undefined` when the server is not Ollama, or lacks the model. */
  static async find(probe: Probe, model: string): Promise<OllamaModel | undefined> {
    const shown = await ask(probe, 'show', showSchema, { model })
    if (!shown) return undefined
    if (probe.endpoint.relay || !THIS_MACHINE.test(new URL(probe.endpoint.baseUrl).hostname))
      return new OllamaModel(model, shown, NaN)
    const [tags, running] = await Promise.all([
      ask(probe, 'tags', tagsSchema),
      ask(probe, 'ps', runningSchema),
    ])
    // macOS counts its file cache as used, and lets the GPU have about two thirds of all memory.
    const free =
      process.platform === 'darwin' ? totalmem() * 0.66 : freemem() + (findNamed(running, model)?.size ?? 0)
    return new OllamaModel(model, shown, free - (findNamed(tags, model)?.size ?? 0))
  }

  private constructor(
    private readonly name: string,
    private readonly shown: Shown,
    freeBytes: number,
  ) {
    this.maximum = readInfo(shown, 'context_length') ?? Infinity
    const inModelfile = Number(/^num_ctx\s+(\d+)/m.exec(shown.parameters ?? '')?.[1] ?? 0)
    const isCloud = Boolean(shown.remote_host) || /[:-]cloud$/.test(name)
    const fitting = Math.max(inModelfile, windowWithin(freeBytes, bytesPerToken(shown)))
    this.#window = isCloud && this.maximum < Infinity ? this.maximum : Math.min(this.maximum, fitting)
    this.#isSettled = isCloud || inModelfile >= this.#window
  }

  get window(): number {
    return this.#window
  }

  /** `undefined` for a version that does not tell. */
  can(capability: 'vision' | 'thinking' | 'tools'): boolean | undefined {
    return this.shown.capabilities?.includes(capability)
  }

  async refresh(probe: Probe): Promise<void> {
    const loaded = findNamed(await ask(probe, 'ps', runningSchema), this.name)?.context_length ?? 0
    if (loaded >= MIN_CONTEXT_WINDOW) this.loadedWindow = loaded
  }

  /** Ollama tells its own setting only by loading the model with it. */
  async load(probe: Probe): Promise<void> {
    const signal = AbortSignal.any([probe.signal, AbortSignal.timeout(LOAD_MS)])
    await ask({ ...probe, signal }, 'generate', z.unknown(), { model: this.name, stream: false })
    await this.refresh({ ...probe, signal })
  }

  /** The server's own size is kept if it is large, since the server knows its GPU and its user's wish. */
  async settle(probe: Probe): Promise<void> {
    if (this.#isSettled) return
    if (!this.loadedWindow && this.#window < this.maximum) await this.load(probe)
    if (this.#isSettled || probe.signal.aborted) return
    this.#isSettled = true
    const own = this.loadedWindow ?? 0
    if (own >= Math.min(WINDOWS.usual, this.#window)) this.#window = own
  }

  /** Halves a size for which the server had no memory. `false` when no smaller one is worth a try. */
  shrink(refused: number): boolean {
    if (refused <= WINDOWS.lastTry) return false
    this.#window = Math.min(this.#window, Math.max(WINDOWS.lastTry, Math.floor(refused / 2)))
    return true
  }
}
