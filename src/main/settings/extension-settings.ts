import { z } from 'zod'
import type { Scope } from '#contract/permissions'
import { KEYS, type Key, MCP_SERVERS } from './keys'
import type { Merged } from './merged'

/** A hook or server as a settings file holds it. `name` is a hook's event. */
export interface Declaration {
  name: string
  value: Record<string, unknown>
  scope: Exclude<Scope, 'session'>
  file: string
}

const serverPatternSchema = z.object({
  serverName: z.string().optional(),
  serverCommand: z.array(z.string()).optional(),
  serverUrl: z.string().optional(),
})
export type ServerPattern = z.infer<typeof serverPatternSchema>

export interface ExtensionSettings {
  hooks: Declaration[]
  /** Whose hooks run. */
  hookScopes: 'all' | 'managed' | 'none'
  /** `null` where the settings do not limit them. */
  hookUrls: string[] | null
  hookVariables: string[] | null
  /** Those of `.mcp.json`. */
  servers: Declaration[]
  allowedServers: ServerPattern[] | null
  deniedServers: ServerPattern[]
  /** By id, highest precedence first. */
  plugins: { id: string; isOn: boolean; scope: Declaration['scope'] }[]
  pluginOptions: Record<string, unknown>
  runsSkillCommands: boolean
}

export function extensionSettingsOf(merged: Merged): ExtensionSettings {
  const declared = (key: Key<Record<string, unknown>>): Declaration[] =>
    merged.entries(key).map(({ name, value, place: { scope, file } }) => ({ name, value, scope, file }))
  const texts = (key: Key): string[] =>
    merged.entries(key).flatMap(({ value }) => (typeof value === 'string' ? value : []))
  const patterns = (lists: { value: unknown[] }[]): ServerPattern[] =>
    lists.flatMap(({ value }) => value.flatMap((one) => serverPatternSchema.safeParse(one).data ?? []))
  const [disabling] = merged.entries(KEYS.disableAllHooks)
  const isDisabled = disabling?.value === true
  const allowed = merged
    .entries(KEYS.allowedServers)
    .filter(({ place }) => place.scope === 'managed' || !merged.value(KEYS.managedServersOnly))
  const [urls, variables] = [texts(KEYS.hookUrls), texts(KEYS.hookVariables)]
  return {
    hooks: declared(KEYS.hooks),
    hookScopes:
      isDisabled && disabling.place.scope === 'managed'
        ? 'none'
        : isDisabled || merged.value(KEYS.managedHooksOnly)
          ? 'managed'
          : 'all',
    hookUrls: urls.length > 0 ? urls : null,
    hookVariables: variables.length > 0 ? variables : null,
    servers: declared(MCP_SERVERS).filter(({ name }) => !texts(KEYS.disabledServers).includes(name)),
    allowedServers: allowed.length > 0 ? patterns(allowed) : null,
    deniedServers: patterns(merged.entries(KEYS.deniedServers)),
    plugins: merged
      .entries(KEYS.enabledPlugins)
      .map(({ name, value, place }) => ({ id: name, isOn: value !== false, scope: place.scope })),
    pluginOptions: Object.fromEntries(
      merged
        .entries(KEYS.pluginOptions)
        .map(({ name, value }) => [name, value.options] as const)
        .reverse(),
    ),
    runsSkillCommands: merged.value(KEYS.disableSkillCommands) !== true,
  }
}
