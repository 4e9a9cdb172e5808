import { parse } from 'jsonc-parser'
import { z } from 'zod'
import type { Importable } from '#contract/model-commands'
import { type ModelOptions, resolveModel } from '#contract/model-options'
import { readSettingsFile } from '../../settings/settings-file'
import { maybe, maybeText } from '../protocols/lenient'
import { addressOrNull, OPENAI_ADDRESS } from './endpoint'

/** Only `offer` may go to the window. */
export interface FoundImport {
  offer: Importable
  key: string
  options: ModelOptions
}

const settingsSchema = z.object({ model: maybeText, env: maybe(z.record(z.string(), maybeText)) })
type Settings = z.infer<typeof settingsSchema>
type Offer = Pick<Importable, 'baseUrl' | 'model' | 'address'>

/** From an Anthropic-style address to the OpenAI-compatible path on the same host, so the key stays there. */
const COMPATIBLE_PATHS: [address: RegExp, path: string][] = [
  [/^api\.anthropic\.com(\/v1)?$/, '/v1'],
  [/^api\.deepseek\.com\/anthropic$/, ''],
  [/^(open\.bigmodel\.cn|api\.z\.ai)\/api\/anthropic$/, '/api/coding/paas/v4'],
  [/^api\.(moonshot\.(cn|ai)|minimax\.io|minimaxi\.com)\/anthropic$/, '/v1'],
  [/^api\.kimi\.com\/coding$/, '/coding/v1'],
  [/^dashscope(-intl)?\.aliyuncs\.com\/apps\/anthropic$/, '/compatible-mode/v1'],
  [/^coding(-intl)?\.dashscope\.aliyuncs\.com\/apps\/anthropic$/, '/v1'],
  [/^openrouter\.ai\/api$/, '/api/v1'],
  [/^[^/]+:(11434|1234)(\/v1)?$/, '/v1'],
]

function compatibleAddress(baseUrl: string): string | null {
  const { origin, host, pathname } = new URL(baseUrl)
  const match = COMPATIBLE_PATHS.find(([address]) => address.test(host + pathname.replace(/\/$/, '')))
  return match ? origin + match[1] : null
}

function readImports(file: string, { model: chosen, env = {} }: Settings): FoundImport[] {
  const value = (name: string): string => env[name]?.trim() ?? ''
  // A suffix such as `[1m]` is an instruction to the client, and no part of the id.
  const parseId = (text = ''): string | undefined => text.trim().replace(/\[\w+]$/, '') || undefined
  const found: FoundImport[] = []
  const add = (style: string, offer: Offer, key: string, options = {}): void =>
    void found.push({ offer: { ...offer, id: `${style} ${file}`, file, hasKey: key !== '' }, key, options })

  const openAiKey = value('OPENAI_API_KEY')
  const openAi = addressOrNull(value('OPENAI_BASE_URL') || (openAiKey && OPENAI_ADDRESS))
  if (openAi) add('openai', { baseUrl: openAi, model: value('OPENAI_MODEL'), address: 'same' }, openAiKey)

  const apiKey = value('ANTHROPIC_API_KEY')
  const anthropic = addressOrNull(value('ANTHROPIC_BASE_URL') || (apiKey && 'https://api.anthropic.com'))
  if (!anthropic) return found
  const options: ModelOptions = {
    haiku: parseId(env.ANTHROPIC_DEFAULT_HAIKU_MODEL),
    sonnet: parseId(env.ANTHROPIC_DEFAULT_SONNET_MODEL),
    opus: parseId(env.ANTHROPIC_DEFAULT_OPUS_MODEL),
    small: parseId(env.ANTHROPIC_SMALL_FAST_MODEL) ?? parseId(env.ANTHROPIC_DEFAULT_HAIKU_MODEL),
  }
  const named = resolveModel(parseId(env.ANTHROPIC_MODEL) ?? parseId(chosen) ?? 'sonnet', '', options)
  const model = /^(haiku|sonnet|opus|opusplan|default)$/i.test(named) ? (options.sonnet ?? '') : named
  const mapped = compatibleAddress(anthropic)
  const offer = { baseUrl: mapped ?? anthropic, model, address: mapped ? 'mapped' : 'unknown' } as const
  add('anthropic', offer, value('ANTHROPIC_AUTH_TOKEN') || apiKey, options)
  return found
}

/** The endpoints in these settings files. A file that cannot be read is reported where settings are loaded. */
export async function findImports(files: readonly string[]): Promise<FoundImport[]> {
  const found = files.map(async (file) => {
    const text = (await readSettingsFile(file).catch(() => null))?.text ?? ''
    const settings = settingsSchema.safeParse(parse(text, [], { allowTrailingComma: true }))
    return settings.success ? readImports(file, settings.data) : []
  })
  return (await Promise.all(found)).flat()
}
