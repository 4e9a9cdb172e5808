import type { Usage } from '#contract/messages'
import { logError } from '../../system/log'

export interface CatalogueEntry {
  contextWindow: number | undefined
  /** `undefined` where the model is known but this endpoint's price for it is not. */
  computeCost(usage: Usage): number | undefined
}

/** The catalogue's name for the maker of each family of models that gateways pass on. */
const MAKERS: [family: RegExp, maker: string][] = [
  [/^(gpt-\d|o\d|codex)/, 'openai'],
  [/^claude/, 'anthropic'],
  [/^gemini/, 'google'],
  [/^deepseek/, 'deepseek'],
  [/^glm/, 'zhipuai'],
  [/^(kimi|moonshot)/, 'moonshotai'],
  [/^grok/, 'x-ai'],
  [/^minimax/, 'minimax'],
]
/** A subscription, whose tokens are not billed at the listed price. */
const FLAT_RATE = /\/coding(\/|$)/

/** Looks a model up in the data that comes with `@pydantic/genai-prices`. It makes no request. */
export async function lookUp(baseUrl: string, model: string): Promise<CatalogueEntry | null> {
  const bareName = model.toLowerCase().replace(/^.*\//, '')
  const maker = MAKERS.find(([family]) => family.test(bareName))?.[1]
  // Every provider in it is on https, so a local server with a model of its own need not wait for it to load.
  if (!maker && !baseUrl.startsWith('https:')) return null

  const { calcPrice, findProvider } = await import('@pydantic/genai-prices')
  const provider = findProvider({ providerApiUrl: baseUrl })
  const sold = provider ? calcPrice({}, model, { provider }) : null
  const made = maker ? calcPrice({}, bareName, { providerId: maker }) : null
  return {
    contextWindow: sold?.model.context_window ?? made?.model.context_window,
    computeCost({ input, output, cached }) {
      if (!sold || Object.keys(sold.model_price).length === 0 || FLAT_RATE.test(baseUrl)) return undefined
      const tokens = {
        input_tokens: input,
        cache_read_tokens: Math.min(cached, input),
        output_tokens: output,
      }
      try {
        return calcPrice(tokens, model, { provider })?.total_price
      } catch (error) {
        // The library refuses impossible counts, which are no reason to lose a reply.
        logError('compute the cost of a reply', error)
        return undefined
      }
    },
  }
}
