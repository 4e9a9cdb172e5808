import { splitInput, type Usage } from '#contract/messages'
import type { Override } from '#contract/model-options'
import { logError } from '../../system/log'
import { findFamily } from '../families'

export interface CatalogueEntry {
  contextWindow: number | undefined
  /** `undefined` where the model is known but this endpoint's price for it is not. */
  computeCost(usage: Usage): number | undefined
}

type Prices = Pick<Override, 'inputPrice' | 'cachedPrice' | 'writtenPrice' | 'outputPrice'>

/** A subscription, whose tokens are not billed at the listed price. */
const FLAT_RATE = /\/coding(\/|$)/

/** Looks a model up in the data that comes with `@pydantic/genai-prices`. It makes no request. */
export async function lookUp(baseUrl: string, model: string): Promise<CatalogueEntry | null> {
  const bareName = model.toLowerCase().replace(/^.*\//, '')
  const { maker, contextWindow } = findFamily(model)
  // Every provider in it is on https, so a local server with a model of its own need not wait for it to load.
  if (!maker && !baseUrl.startsWith('https:')) return null

  const { calcPrice, findProvider } = await import('@pydantic/genai-prices')
  const provider = findProvider({ providerApiUrl: baseUrl })
  const sold = provider ? calcPrice({}, model, { provider }) : null
  const made = maker ? calcPrice({}, bareName, { providerId: maker }) : null
  return {
    contextWindow: sold?.model.context_window ?? made?.model.context_window ?? contextWindow,
    computeCost(usage) {
      if (!sold || Object.keys(sold.model_price).length === 0 || FLAT_RATE.test(baseUrl)) return undefined
      const { cached, written } = splitInput(usage)
      const tokens = {
        input_tokens: usage.input,
        cache_read_tokens: cached,
        cache_write_tokens: written,
        output_tokens: usage.output,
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

/** The server's prices for the cache do not go with an input price of the user's. */
export function mergePrices(override: Prices, listed: Prices): Prices {
  const cache = override.inputPrice === undefined ? listed : {}
  return {
    inputPrice: override.inputPrice ?? listed.inputPrice,
    cachedPrice: override.cachedPrice ?? cache.cachedPrice,
    writtenPrice: override.writtenPrice ?? cache.writtenPrice,
    outputPrice: override.outputPrice ?? listed.outputPrice,
  }
}

/** Those who report cache writes charge this many times the input price for them. */
const USUAL_WRITE_RATE = 1.25

export function applyPrices(prices: Prices, usage: Usage): number | undefined {
  const { inputPrice, outputPrice } = prices
  if (inputPrice === undefined || outputPrice === undefined) return undefined
  const { cachedPrice = inputPrice, writtenPrice = inputPrice * USUAL_WRITE_RATE } = prices
  const { uncached, cached, written } = splitInput(usage)
  const input = uncached * inputPrice + cached * cachedPrice + written * writtenPrice
  return (input + usage.output * outputPrice) / 1e6
}
