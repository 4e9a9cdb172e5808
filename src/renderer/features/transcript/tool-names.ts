import type { TFunction } from 'i18next'

/** `mcp__everything__get-sum` reads "get sum from everything". */
export function formatToolName(name: string, t: TFunction): string {
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(name) ?? []
  return server && tool ? t('row.serverTool', { server, tool: tool.replace(/[-_]+/g, ' ') }) : name
}
