import { z } from 'zod'
import type { SearchService } from '#contract/web-search'
import { providerAt } from '../profiles/endpoint'

const COUNT = 10

export interface Query {
  text: string
  /** Empty for the whole web. */
  domains: readonly string[]
}

export interface Findings {
  /** Where a model did the search. */
  answer?: string
  results: { title: string; url: string; excerpt: string }[]
}

/** How one service is asked, and how its answer is read. */
export interface SearchEngine {
  /** The path goes after the service's address. With a body, it is a POST. */
  request(query: Query, model: string): { path: string; body?: object }
  /** Without it, the key goes as a bearer token. */
  keyHeader?: string
  findings: z.ZodType<Findings>
}

export function searchKeyHeaders({ keyHeader }: SearchEngine, key: string): Record<string, string> {
  if (!key) return {}
  return keyHeader ? { [keyHeader]: key } : { authorization: `Bearer ${key}` }
}

const text = z.string().catch('')
const hit = z
  .object({ title: text, url: text, content: text })
  .transform(({ content, ...rest }) => ({ ...rest, excerpt: content }))
const plainResults = z.object({ results: z.array(hit) })

function withSites({ text: words, domains }: Query): string {
  return encodeURIComponent([words, domains.map((domain) => `site:${domain}`).join(' OR ')].join(' ').trim())
}

function task({ text: words }: Query): string {
  return `Search the web for the following. Report briefly what the sources say, and cite them.\n\n${words}`
}

export const SERVICES: Record<SearchService, SearchEngine> = {
  searxng: {
    request: (query) => ({ path: `/search?format=json&q=${withSites(query)}` }),
    findings: plainResults,
  },
  brave: {
    request: (query) => ({
      path: `/res/v1/web/search?count=${COUNT}&text_decorations=false&q=${withSites(query)}`,
    }),
    keyHeader: 'x-subscription-token',
    findings: z
      .object({
        web: z
          .object({ results: z.array(z.object({ title: text, url: text, description: text })) })
          .optional(),
      })
      .transform(({ web }) => ({
        results: web?.results.map(({ description, ...rest }) => ({ ...rest, excerpt: description })) ?? [],
      })),
  },
  tavily: {
    request: (query) => ({
      path: '/search',
      body: { query: query.text, max_results: COUNT, include_domains: query.domains },
    }),
    findings: plainResults,
  },
}

const OPENAI: SearchEngine = {
  request: (query, model) => {
    const filters = query.domains.length > 0 ? { allowed_domains: query.domains } : undefined
    return {
      path: '/responses',
      body: { model, input: task(query), tools: [{ type: 'web_search', filters }], store: false },
    }
  },
  findings: z
    .object({
      output: z.array(
        z.object({ content: z.array(z.object({ text, annotations: z.array(hit).catch([]) })).catch([]) }),
      ),
    })
    .transform(({ output }) => {
      const parts = output.flatMap(({ content }) => content)
      return {
        answer: parts.map((part) => part.text).join('\n'),
        results: parts.flatMap(({ annotations }) => annotations),
      }
    }),
}

const cited = z.object({
  content: text,
  annotations: z.array(z.object({ url_citation: hit.optional() })).catch([]),
})
const OPENROUTER: SearchEngine = {
  request: (query, model) => ({
    path: '/chat/completions',
    body: {
      model,
      messages: [{ role: 'user', content: task(query) }],
      tools: [{ type: 'openrouter:web_search' }],
    },
  }),
  findings: z
    .object({ choices: z.array(z.object({ message: cited })) })
    .transform(({ choices: [first] }) => ({
      answer: first?.message.content,
      results: first?.message.annotations.flatMap(({ url_citation }) => url_citation ?? []) ?? [],
    })),
}

function glm(engine: string): SearchEngine {
  return {
    request: (query) => ({
      path: '/web_search',
      body: { search_query: query.text, search_engine: engine, count: COUNT },
    }),
    findings: z
      .object({ search_result: z.array(z.object({ title: text, link: text, content: text })) })
      .transform(({ search_result }) => ({
        results: search_result.map(({ title, link, content }) => ({ title, url: link, excerpt: content })),
      })),
  }
}

/** The search that a model provider has of its own. GLM's coding plans do not include it. */
export function findProviderEngine(baseUrl: string): { name: string; engine: SearchEngine } | null {
  if (!URL.canParse(baseUrl)) return null
  const provider = providerAt(baseUrl)
  if (provider === 'openai') return { name: 'OpenAI', engine: OPENAI }
  if (provider === 'openrouter') return { name: 'OpenRouter', engine: OPENROUTER }
  if (baseUrl === 'https://open.bigmodel.cn/api/paas/v4') return { name: 'GLM', engine: glm('search_std') }
  return baseUrl === 'https://api.z.ai/api/paas/v4' ? { name: 'GLM', engine: glm('search-prime') } : null
}
