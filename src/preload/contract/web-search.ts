import { z } from 'zod'
import type { ModelStatus } from './app-state'
import { command, nothing } from './command'

export const searchServiceSchema = z.enum(['searxng', 'brave', 'tavily'])
export type SearchService = z.infer<typeof searchServiceSchema>

/** A SearXNG server is the user's own, so it has no usual address. */
export const SEARCH_SERVICES: Record<SearchService, { name: string; address: string }> = {
  searxng: { name: 'SearXNG', address: '' },
  brave: { name: 'Brave Search', address: 'https://api.search.brave.com' },
  tavily: { name: 'Tavily', address: 'https://api.tavily.com' },
}

export interface WebSearchStatus {
  /** `null` where the user has chosen none. */
  service: SearchService | null
  address: string
  key: ModelStatus['key']
  /** The name of the model's provider, where it has a search of its own. */
  provider: string | null
}

export const webSearchCommands = {
  'webSearch.status': command(nothing).returns<WebSearchStatus>(),
  /** An absent key keeps the one that is stored for the address. */
  'webSearch.save': command(
    z.object({ service: searchServiceSchema.nullable(), address: z.string(), key: z.string().optional() }),
  ).returns<WebSearchStatus>(),
  /** Makes one real search. */
  'webSearch.test': command(nothing).returns<{ count: number } | { failure: string }>(),
}
