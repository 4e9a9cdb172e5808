/** 840, 2.4K, 128K, 1M. Model sizes are written this way in Chinese too. */
export function formatTokens(tokens: number): string {
  if (tokens < 1000) return `${tokens}`
  if (tokens >= 999_500) return `${Number((tokens / 1_000_000).toFixed(1))}M`
  return `${Number((tokens / 1000).toFixed(tokens < 100_000 ? 1 : 0))}K`
}
