import type { z } from 'zod'
import type { Scope } from '#contract/permissions'
import {
  CUSTOMIZATIONS,
  KEYS,
  type Key,
  type marketplaceSourceSchema,
  MCP_SERVERS,
  type serverPatternSchema,
} from './keys'
import type { Merged } from './merged'

/** A hook or server as a settings file holds it. `name` is a hook's event. */
export interface Declaration {
  name: string
  value: Record<string, unknown>
  scope: Exclude<Scope, 'session'>
  file: string
  /** The folder that it belongs to, where that lies above the project. */
  folder?: string
}

export type ServerPattern = z.infer<typeof serverPatternSchema>

export type MarketplaceSource = z.infer<typeof marketplaceSourceSchema>
export type Customization = (typeof CUSTOMIZATIONS)[number]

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
  /** By a skill's name. */
  skillOverrides: Record<string, string>
  /** The kinds that only plugins and the policy may bring. */
  pluginOnly: Customization[]
  /** Whether `--plugin-dir` and `--agents` count. */
  allowsSideloading: boolean
  allowedMarketplaces: MarketplaceSource[] | null
  blockedMarketplaces: MarketplaceSource[]
}

export function extensionSettingsOf(merged: Merged): ExtensionSettings {
  const declared = (key: Key<Record<string, unknown>>): Declaration[] =>
    merged.entries(key).map(({ name, value, place: { scope, file, anchors } }) => ({
      name,
      value,
      scope,
      file,
      ...(anchors && { folder: anchors[0] }),
    }))
  const [disabling] = merged.entries(KEYS.disableAllHooks)
  const isDisabled = disabling?.value === true
  const disabledServers = merged.entries(KEYS.disabledServers).map(({ value }) => value)
  const pluginOnly = merged.value(KEYS.pluginOnly) ?? false
  return {
    hooks: declared(KEYS.hooks),
    hookScopes:
      isDisabled && disabling.place.scope === 'managed'
        ? 'none'
        : isDisabled || merged.value(KEYS.managedHooksOnly)
          ? 'managed'
          : 'all',
    hookUrls: merged.allowlist([KEYS.hookUrls], 'joined'),
    hookVariables: merged.allowlist([KEYS.hookVariables], 'joined'),
    servers: declared(MCP_SERVERS).filter(({ name }) => !disabledServers.includes(name)),
    allowedServers: merged.allowlist(
      [KEYS.allowedServers],
      merged.value(KEYS.managedServersOnly) ? 'policy' : 'own',
    ),
    deniedServers: merged.entries(KEYS.deniedServers).flatMap(({ value }) => value),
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
    skillOverrides: Object.fromEntries(
      merged
        .entries(KEYS.skillOverrides)
        .map(({ name, value }) => [name, value] as const)
        .reverse(),
    ),
    pluginOnly: CUSTOMIZATIONS.filter((kind) =>
      Array.isArray(pluginOnly) ? pluginOnly.includes(kind) : pluginOnly,
    ),
    allowsSideloading: merged.value(KEYS.disableSideloading) !== true,
    allowedMarketplaces: merged.allowlist(KEYS.allowedMarketplaces, 'policy'),
    blockedMarketplaces: merged.entries(KEYS.blockedMarketplaces).flatMap(({ value }) => value),
  }
}
