import type { ExtensionProblem } from '#contract/extensions'
import { languageServerSchema, type LanguageServerSettings } from '../../settings/settings'
import { withVariables } from '../words'
import type { Plugin } from './plugin'

export function languageServersOf(
  { languageServers, variables }: Plugin,
  problems: ExtensionProblem[],
): LanguageServerSettings[] {
  const fill = (text: string): string => withVariables(text, variables)
  return languageServers.flatMap(({ file, value }) =>
    Object.entries(value).flatMap(([name, written]) => {
      const server = languageServerSchema.safeParse(written).data
      if (!server) problems.push({ file, kind: 'value', detail: `lspServers.${name}` })
      const env = Object.fromEntries(
        Object.entries(server?.env ?? {}).map(([key, text]) => [key, fill(text)]),
      )
      return server
        ? { ...server, name, command: fill(server.command), args: server.args?.map(fill), env }
        : []
    }),
  )
}
