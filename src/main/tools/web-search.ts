import { z } from 'zod'
import type { Search } from '../models/search/web-search'
import { allowsDomain } from '../permissions/rules/domains'
import { parseHost } from '../system/network/addresses'
import type { Tool } from './pipeline/tool'

const MAX_RESULTS = 10
const MAX_EXCERPT_CHARACTERS = 600

const input = z.object({
  query: z.string().trim().min(1).max(400),
  allowed_domains: z.array(z.string()).optional(),
  blocked_domains: z.array(z.string()).optional(),
})

function isUnder(host: string, domains: readonly string[]): boolean {
  return domains.some((domain) => allowsDomain(host, [domain, `*.${domain}`]))
}

export function webSearchTool(search: Search): Tool<z.infer<typeof input>> {
  return {
    name: 'WebSearch',
    description: `Searches the web and returns titles, addresses and excerpts. Read a result with WebFetch, and name the sources that you use.`,
    input,
    readOnly: true,
    deferred: true,
    prepare: ({ query, allowed_domains: allowed = [], blocked_domains: blocked = [] }, { signal }) => ({
      effects: [{ kind: 'search' }],
      async run() {
        const { answer, results } = await search({ text: query, domains: allowed }, signal)
        // Not every service can filter, and none knows of both lists.
        const kept = results
          .filter(({ url }) => {
            const host = URL.canParse(url) ? parseHost(new URL(url)) : ''
            return host !== '' && !isUnder(host, blocked) && (allowed.length === 0 || isUnder(host, allowed))
          })
          .slice(0, MAX_RESULTS)
        const listed = kept.map(({ title, url, excerpt }) =>
          `${title}\n${url}\n${excerpt.slice(0, MAX_EXCERPT_CHARACTERS)}`.trim(),
        )
        const content =
          [answer ?? '', ...listed].filter(Boolean).join('\n\n') || 'Nothing was found. Try other words.'
        return { content, details: { kind: 'matches', count: kept.length } }
      },
    }),
  }
}
