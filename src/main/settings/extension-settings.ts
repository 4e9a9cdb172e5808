// The rows of settings.ts for hooks, servers, skills and plugins.
import { z } from 'zod'
import type { Entry, Key } from './entries'
import type { Place } from './places'
import {
  byName,
  derived,
  group,
  joinLists,
  lineSchema,
  list,
  NOT_PROJECTS,
  orEmpty,
  POLICY,
  restriction,
  type Row,
  setting,
  wholeList,
} from './rows'
import { describeHookEntry, describeServerEntry } from './trust-items'

const objectSchema = z.looseObject({})

const CUSTOMIZATIONS = ['skills', 'agents', 'hooks', 'mcp'] as const

const serverPatternSchema = z
  .object({
    serverName: z.string().optional(),
    serverCommand: z.array(z.string()).optional(),
    serverUrl: z.string().optional(),
  })
  .refine((pattern) => Object.keys(pattern).length > 0)

export const marketplaceSourceSchema = z.object({
  source: z.string(),
  repo: z.string().optional(),
  url: z.string().optional(),
  path: z.string().optional(),
  ref: z.string().optional(),
  hostPattern: z.string().optional(),
  pathPattern: z.string().optional(),
})

/** An entry of `.lsp.json`. */
export const languageServerSchema = z.object({
  command: z.string().min(1),
  extensionToLanguage: z.record(z.string(), z.string()),
  args: z.array(z.string()).optional(),
  env: z.record(z.string(), z.string()).optional(),
  initializationOptions: z.unknown().optional(),
  settings: z.unknown().optional(),
  workspaceFolder: z.string().optional(),
  startupTimeout: z.number().positive().optional(),
  shutdownTimeout: z.number().positive().optional(),
  restartOnCrash: z.boolean().optional(),
  maxRestarts: z.number().int().min(0).optional(),
})

/** A key of any type, whose every value but `false` needs trust. */
export function enabling(name: string, shape?: Key['shape']): Key {
  return { name, shape, schema: z.unknown(), needsTrust: (value) => (value === false ? null : 'setting') }
}

/** An entry is named after its event, and holds a handler with its group's `matcher`. */
export const HOOKS = setting({
  name: 'hooks',
  shape: 'hooks',
  schema: objectSchema,
  needsTrust: () => 'hook',
  describe: describeHookEntry,
  combine: (entries) => entries.map(toDeclaration),
})

/** A hook or server as its file holds it. `folder` is set where the file lies above the project. */
function toDeclaration({ name, value, place }: Entry<Record<string, unknown>>): Declaration {
  const { scope, file, anchors } = place
  return { name, value, scope, file, ...(anchors && { folder: anchors[0] }) }
}

export const ENABLED_PLUGINS = setting({
  ...enabling('enabledPlugins', 'map'),
  combine: (entries) =>
    entries.map(({ name, value, place }) => ({
      id: name,
      isOn: value !== false,
      scope: place.scope,
      file: place.file,
    })),
})

const marketplaces = (name: string): Row<MarketplaceSource[] | null> =>
  wholeList(name, marketplaceSourceSchema, { scopes: POLICY })

const MANAGED_SERVERS_ONLY = restriction('allowManagedMcpServersOnly', { scopes: POLICY })

export const EXTENSIONS = group({
  hooks: HOOKS,
  /** Whose hooks run. */
  hookScopes: derived(
    group({
      disabled: setting({
        ...enabling('disableAllHooks'),
        combine: ([first]) => first?.value === true && first.place,
      }),
      managedOnly: restriction('allowManagedHooksOnly', { scopes: POLICY }),
    }),
    ({ disabled, managedOnly }): 'all' | 'managed' | 'none' => {
      if (disabled && disabled.scope === 'managed') return 'none'
      return disabled || managedOnly ? 'managed' : 'all'
    },
  ),
  /** `null` where there is no list. A project's list needs trust: it could widen the user's, or stop their hooks. */
  hookUrls: wholeList('allowedHttpHookUrls', lineSchema, { needsTrust: () => 'setting' }),
  hookVariables: wholeList('httpHookAllowedEnvVars', lineSchema, { needsTrust: () => 'setting' }),
  /** The servers of `.mcp.json`. */
  servers: derived(
    group({
      declared: setting({
        name: 'mcpServers',
        format: 'servers',
        shape: 'map',
        schema: objectSchema,
        needsTrust: () => 'server',
        describe: describeServerEntry,
        combine: (entries) => entries.map(toDeclaration),
      }),
      disabled: list('disabledMcpjsonServers', { restricts: true }),
    }),
    ({ declared, disabled }) => declared.filter(({ name }) => !disabled.includes(name.trim())),
  ),
  managedServersOnly: MANAGED_SERVERS_ONLY,
  allowedServers: wholeList('allowedMcpServers', serverPatternSchema, {
    combine: (entries, { merged }) =>
      joinLists(entries, merged.value(MANAGED_SERVERS_ONLY) ? 'policy' : 'own'),
  }),
  deniedServers: orEmpty(wholeList('deniedMcpServers', serverPatternSchema)),
  /** Highest precedence first. */
  plugins: ENABLED_PLUGINS,
  /** Highest precedence first. They are validated where they are used. */
  marketplaces: setting({
    ...enabling('extraKnownMarketplaces', 'map'),
    combine: (entries) => entries.map(({ name, value, place }) => ({ name, value, place })),
  }),
  pluginOptions: setting({
    name: 'pluginConfigs',
    shape: 'map',
    schema: objectSchema,
    needsTrust: () => 'setting',
    scopes: NOT_PROJECTS,
    combine: (entries) => byName(entries.map((entry): Entry => ({ ...entry, value: entry.value.options }))),
  }),
  runsSkillCommands: derived(restriction('disableSkillShellExecution'), (isDisabled) => !isDisabled),
  skillOverrides: setting({
    name: 'skillOverrides',
    shape: 'map',
    schema: z.enum(['on', 'name-only', 'user-invocable-only', 'off']),
    needsTrust: (value) => (value === 'on' || value === 'name-only' ? 'setting' : null),
    restricts: true,
    combine: (entries) => byName(entries),
  }),
  /** The kinds of extension that only plugins and the policy may add. */
  pluginOnly: setting({
    name: 'strictPluginOnlyCustomization',
    schema: z.union([z.boolean(), z.array(z.string())]),
    needsTrust: () => null,
    restricts: true,
    strictest: true,
    scopes: POLICY,
    combine: ([first]) =>
      CUSTOMIZATIONS.filter((kind) =>
        Array.isArray(first?.value) ? first.value.includes(kind) : first?.value,
      ),
  }),
  /** Whether `--plugin-dir` and `--agents` count. */
  allowsSideloading: derived(
    restriction('disableSideloadFlags', { scopes: POLICY }),
    (isDisabled) => !isDisabled,
  ),
  allowedMarketplaces: derived(
    group({ strict: marketplaces('strictKnownMarketplaces'), allowed: marketplaces('allowedMarketplaces') }),
    ({ strict, allowed }) => (strict ? [...strict, ...(allowed ?? [])] : allowed),
  ),
  blockedMarketplaces: orEmpty(marketplaces('blockedMarketplaces')),
})

export type ServerPattern = z.infer<typeof serverPatternSchema>
export type MarketplaceSource = z.infer<typeof marketplaceSourceSchema>
type Declaration = Pick<Place, 'scope' | 'file'> & {
  name: string
  value: Record<string, unknown>
  folder?: string
}
