import path from 'node:path'
import { z } from 'zod'
import {
  type AddedFolder,
  type ListedHost,
  type Mode,
  modeSchema,
  type Rule,
  type RuleList,
  type Source,
} from '#contract/permissions'
import { parseRule, splitRules } from '#contract/rule-syntax'
import { sha256 } from '../system/storage/blobs'
import { findEncoding } from '../workspace/text/text'
import { type Entry, type Key, mayHideRestriction, type Merged, serializeEntry } from './entries'
import { isFromProject, type Place } from './places'
import {
  byName,
  computed,
  concat,
  type Context,
  derived,
  flag,
  group,
  highest,
  joinLists,
  lineSchema,
  list,
  listKey,
  type ListOptions,
  orEmpty,
  paths,
  type Resolved,
  restriction,
  type Row,
  type Setting,
  setting,
  textSchema,
  wholeList,
} from './rows'
import { describeHookEntry, describeServerEntry, describeVariable } from './trust-items'

// Every setting is one row here. Parsing, trust, broken files and the `Settings` type all follow from the rows.

const POLICY = ['managed'] as const
const NOT_PROJECTS = ['managed', 'flags', 'user'] as const
const objectSchema = z.looseObject({})

// Permissions

const STRICTEST_FIRST: Mode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'auto', 'bypassPermissions']

export function isRuleFor(list: RuleList, text: string): boolean {
  const rule = parseRule(text)
  if (!rule || !(rule.tool === 'Bash' ? textSchema : lineSchema).safeParse(text).success) return false
  // `Read(a), Read(b)` has the form of one rule, which would match nothing.
  const parts = splitRules(text)
  if (parts.length > 1 && parts.every((part) => /^[A-Z]\w*\(.*\)$/s.test(part))) return false
  return list !== 'allow' || !rule.tool.includes('*') || /^mcp__[^*]+__/.test(rule.tool)
}

function toSource({ place: { scope, file } }: Entry): Source {
  return { scope, file: scope === 'flags' ? null : file }
}

function toRule(entry: Entry<string>, list: RuleList): Rule {
  const { anchors } = entry.place
  return { ...toSource(entry), list, text: entry.value, ...(anchors && { anchors }) }
}

function rules(list: RuleList, options: ListOptions): Setting<string, Rule[]> {
  return setting({
    ...listKey(`permissions.${list}`, options),
    schema: z.string().refine((text) => isRuleFor(list, text)),
    isRule: true,
    describe: ({ value }) => value,
    combine: (entries) => entries.map((entry) => toRule(entry, list)),
  })
}

export const MANAGED_RULES_ONLY = restriction('allowManagedPermissionRulesOnly', { scopes: POLICY })
export const RULES = {
  allow: rules('allow', { grants: 'allow', policyOnlyIf: MANAGED_RULES_ONLY }),
  ask: rules('ask', { restricts: true }),
  deny: rules('deny', { restricts: true }),
}

/** The browser cannot be limited to this machine's pages, so a policy that asks for that denies the tool. */
function browserBan(name: string, schema: z.ZodType<boolean>): Row<Rule[]> {
  return setting({
    name,
    schema,
    needsTrust: (isBanned) => (isBanned ? null : 'setting'),
    restricts: true,
    scopes: POLICY,
    combine: (entries) =>
      entries.flatMap((entry): Rule[] =>
        entry.value ? [{ ...toSource(entry), list: 'deny', text: 'Browser' }] : [],
      ),
  })
}

const BROWSER_BANS = concat(
  browserBan(
    'browserExternalPageTools',
    z.string().transform((value) => /^disabled?$/i.test(value)),
  ),
  browserBan('disableBrowserExternalNavigation', z.boolean()),
)

export const FOLDERS = setting({
  ...listKey('permissions.additionalDirectories', { grants: 'folder', path: 'folder' }),
  describe: ({ value }, target) => target ?? value,
  combine: (entries, { locations }) =>
    entries.flatMap((entry): AddedFolder[] => {
      const location = locations.get(entry)
      return location ? [{ ...toSource(entry), path: location.base, text: entry.value }] : []
    }),
})

/** The manuals put these keys both at the top and under `permissions`. */
function modeBan(mode: Mode, name: string): { mode: Mode; keys: Key[] } {
  const key = { schema: z.literal('disable'), needsTrust: () => null, restricts: true, strictest: 'disable' }
  return { mode, keys: [name, `permissions.${name}`].map((spelling) => ({ ...key, name: spelling })) }
}

const MODE_BANS = [
  modeBan('auto', 'disableAutoMode'),
  modeBan('bypassPermissions', 'disableBypassPermissionsMode'),
]

export function findDisabledModes(merged: Merged): Mode[] {
  return MODE_BANS.filter(({ keys }) => keys.some((key) => merged.value(key))).map(({ mode }) => mode)
}

export const DEFAULT_MODE: Setting<Mode> = setting({
  name: 'permissions.defaultMode',
  schema: z.preprocess((mode) => (mode === 'manual' ? 'default' : mode), modeSchema),
  needsTrust: (mode) => (['default', 'plan', 'dontAsk'].includes(mode) ? null : 'mode'),
  describe: ({ value }) => value,
  strictest: 'default',
  isAllowedInProjects: (mode) => mode !== 'auto',
  combine(entries, { merged, layers, flags, isTrusted }) {
    const disabled = findDisabledModes(merged)
    if (flags.permissionMode && !disabled.includes(flags.permissionMode)) return flags.permissionMode
    const brokenFiles = layers
      .filter(
        (layer) =>
          mayHideRestriction(layer) || layer.problems.some(({ detail }) => detail === DEFAULT_MODE.name),
      )
      .map(({ place }) => place.file)
    let mode: Mode = 'default'
    for (const { key, place, value } of entries.toReversed()) {
      const wanted = disabled.includes(value) ? 'default' : value
      // Even `default`, which needs no trust, would loosen the user's `plan`.
      const onlyTightens =
        brokenFiles.includes(place.file) ||
        (isFromProject(place) && (!isTrusted || place.anchors !== undefined) && !key.needsTrust(value))
      if (!onlyTightens || STRICTEST_FIRST.indexOf(wanted) < STRICTEST_FIRST.indexOf(mode)) mode = wanted
    }
    return mode
  },
})

function judgeText(name: string, restricts: boolean, strictest?: string[]): Row<string[] | null> {
  return wholeList(`autoMode.${name}`, z.string(), {
    needsTrust: (lines) => (restricts || lines.length === 0 ? null : 'setting'),
    restricts,
    strictest,
    scopes: NOT_PROJECTS,
    combine: (entries) => (entries.length > 0 ? [...new Set(joinLists(entries))] : null),
  })
}

/** Text for auto mode's judge. `null` keeps the built-in list, and a `$defaults` line inserts that list. */
const AUTO_MODE = group({
  environment: orEmpty(judgeText('environment', false)),
  allow: judgeText('allow', false, []),
  softDeny: judgeText('soft_deny', true),
  hardDeny: orEmpty(judgeText('hard_deny', true)),
  /** Allow rules for commands are ignored. */
  judgesAllCommands: restriction('autoMode.classifyAllShell', { scopes: NOT_PROJECTS }),
})

// The sandbox

function hosts(name: string, list: ListedHost['list'], options: ListOptions): Setting<string, ListedHost[]> {
  return setting({
    ...listKey(`sandbox.network.${name}`, options),
    combine: (entries) => entries.map((entry) => ({ ...toSource(entry), list, text: entry.value.trim() })),
  })
}

/** Coppice cannot add a credential to a command's requests, so `mask` hides the credential as `deny` does. */
function credentialSchema(field: 'path' | 'name'): z.ZodType<string> {
  const entry = z.looseObject({ mode: z.enum(['deny', 'mask']).optional() })
  return entry.transform((one) => one[field]).pipe(lineSchema)
}

const MANAGED_READS_ONLY = restriction('sandbox.filesystem.allowManagedReadPathsOnly', { scopes: POLICY })
const MANAGED_DOMAINS_ONLY = restriction('sandbox.network.allowManagedDomainsOnly', { scopes: POLICY })
export const AUTO_ALLOW = flag('sandbox.autoAllowBashIfSandboxed', { default: false, strictest: false })
export const HOSTS = {
  allow: hosts('allowedDomains', 'allow', { grants: 'sandbox', policyOnlyIf: MANAGED_DOMAINS_ONLY }),
  deny: hosts('deniedDomains', 'deny', { restricts: true }),
}

const SANDBOX = group({
  enabled: flag('sandbox.enabled', { default: true, strictest: true, restricts: true }),
  failIfUnavailable: restriction('sandbox.failIfUnavailable', { refusesCommands: true }),
  autoAllow: derived(AUTO_ALLOW, (isOn, { merged }) => ({ isOn, isFixed: merged.isFixed(AUTO_ALLOW) })),
  /** Patterns as in `Bash(…)`. */
  excludedCommands: list('sandbox.excludedCommands', { grants: 'sandbox' }),
  allowUnsandboxedCommands: flag('sandbox.allowUnsandboxedCommands', {
    default: true,
    strictest: false,
    restricts: true,
    refusesCommands: true,
  }),
  allowWrite: paths('sandbox.filesystem.allowWrite', { grants: 'sandbox' }),
  denyWrite: paths('sandbox.filesystem.denyWrite', { restricts: true }),
  allowRead: paths('sandbox.filesystem.allowRead', { grants: 'sandbox', policyOnlyIf: MANAGED_READS_ONLY }),
  denyRead: concat(
    paths('sandbox.filesystem.denyRead', { restricts: true }),
    paths('sandbox.credentials.files', { restricts: true, schema: credentialSchema('path') }),
  ),
  hosts: concat(HOSTS.allow, HOSTS.deny),
  /** Only the policy's `allowedDomains` and `WebFetch` rules count. */
  managedDomainsOnly: MANAGED_DOMAINS_ONLY,
  /** A host that no list allows is refused, for every command. Any scope can turn this on. */
  strictAllowlist: restriction('sandbox.network.strictAllowlist', {
    scopes: NOT_PROJECTS,
    refusesCommands: true,
    combine: (entries) => entries.some(({ value }) => value),
  }),
  /** The variables that commands do not get. */
  deniedVariables: list('sandbox.credentials.envVars', { restricts: true, schema: credentialSchema('name') }),
  allowUnixSockets: derived(
    group({
      all: flag('sandbox.network.allowAllUnixSockets', { default: false, strictest: false }),
      listed: paths('sandbox.network.allowUnixSockets', { grants: 'sandbox', path: 'exact' }),
    }),
    ({ all, listed }): string[] | 'all' => (all ? 'all' : listed.map(({ base }) => base)),
  ),
})

// Variables, instruction files and memory

const PROVIDERS =
  'OPENAI|AZURE_OPENAI|GEMINI|GOOGLE_GEMINI|COSTRICT|CLAUDE_CODE|OPENROUTER|DEEPSEEK|DASHSCOPE|MOONSHOT|ZHIPUAI|GROK|XAI'
/** A model provider's key or address. */
const PROVIDER_VARIABLE = new RegExp(
  `^(ANTHROPIC_.*|GOOGLE_API_KEY|AWS_BEARER_TOKEN_BEDROCK|(${PROVIDERS})_(.*_)?(KEY|TOKEN|SECRET|URL|BASE|ENDPOINT|HEADERS))$`,
  'i',
)

const ENV = setting({
  name: 'env',
  shape: 'map',
  names: /^[A-Za-z_]\w*$/,
  schema: z.union([z.string().regex(/^[^\0]*$/), z.number(), z.boolean()]).transform(String),
  needsTrust: () => 'env',
  describe: ({ name, value }) => describeVariable(name, value),
  isAllowedInProjects: (_, name) => !PROVIDER_VARIABLE.test(name),
  combine: (entries) => byName(entries.filter(({ name }) => !PROVIDER_VARIABLE.test(name))),
})

/** Whether a variable is turned on, in the settings' `env` or else in the environment. */
function isTurnedOn(variable: string, { merged, environment }: Context): boolean {
  const value = merged.entries(ENV).find(({ name }) => name === variable)?.value ?? environment[variable]
  return /^(1|true|yes|on)$/i.test(value?.trim() ?? '')
}

export const ENCODING = setting({
  name: 'files.encoding',
  schema: z.string().transform(findEncoding).pipe(z.string()),
  needsTrust: () => null,
  combine: highest(undefined),
})

const INSTRUCTIONS = group({
  encoding: ENCODING,
  /** Globs for absolute paths. They need trust, because they can leave out the user's own instructions. */
  excludes: concat(
    list('costrictMdExcludes', { grants: 'setting' }),
    list('claudeMdExcludes', { grants: 'setting' }),
  ),
  readsAddedFolders: computed((context) =>
    isTurnedOn('CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD', context),
  ),
  policyFolders: computed(({ policyFolders }) => policyFolders),
  /** The user's own folders, CoStrict's first. */
  homes: computed(({ homes }) => homes),
  /** The ids of the trusted items, which include imports from outside the project. */
  approved: computed(({ flags, trust }): readonly string[] | 'all' => (flags.trust ? 'all' : trust.items)),
})

export const AUTO_MEMORY = flag('autoMemoryEnabled', { default: true, strictest: false })
/** Read before the other settings, because finding the folder needs the disk. */
export const MEMORY_FOLDER: Key<string> = {
  name: 'autoMemoryDirectory',
  schema: lineSchema.refine((folder) => path.isAbsolute(folder) || /^~[\\/]/.test(folder)),
  needsTrust: () => 'setting',
  scopes: NOT_PROJECTS,
}

const MEMORY = derived(AUTO_MEMORY, (isOn, context) => {
  const isDisabled = isTurnedOn('CLAUDE_CODE_DISABLE_AUTO_MEMORY', context)
  const isFixed = isDisabled || context.merged.isFixed(AUTO_MEMORY)
  return { ...context.memoryFolders, isOn: isOn && !isDisabled, isFixed }
})

// Extensions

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
function enabling(name: string, shape?: Key['shape']): Key {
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
    entries.map(({ name, value, place }) => ({ id: name, isOn: value !== false, scope: place.scope })),
})

const marketplaces = (name: string): Row<MarketplaceSource[] | null> =>
  wholeList(name, marketplaceSourceSchema, { scopes: POLICY })

const MANAGED_SERVERS_ONLY = restriction('allowManagedMcpServersOnly', { scopes: POLICY })

const EXTENSIONS = group({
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

export const SETTINGS = group({
  rules: concat(
    RULES.allow,
    RULES.ask,
    RULES.deny,
    derived(BROWSER_BANS, (bans) => bans.slice(0, 1)),
  ),
  ignoredRules: computed(({ merged }) =>
    merged.written(RULES.allow).flatMap((entry): (Rule & { ignored: 'untrusted' | 'managed-only' })[] => {
      const ignored = merged.isOverruled(entry) ? 'managed-only' : merged.untrusted.has(entry) && 'untrusted'
      return ignored ? [{ ...toRule(entry, 'allow'), ignored }] : []
    }),
  ),
  managedRulesOnly: MANAGED_RULES_ONLY,
  folders: FOLDERS,
  /** `--permission-mode`, or else `permissions.defaultMode`. Never one of `disabledModes`. */
  defaultMode: DEFAULT_MODE,
  disabledModes: computed(
    ({ merged }) => findDisabledModes(merged),
    MODE_BANS.flatMap(({ keys }) => keys),
  ),
  autoMode: AUTO_MODE,
  sandbox: SANDBOX,
  /** The encoding of text that is not UTF-8 and has no byte order mark. */
  encoding: ENCODING,
  instructions: INSTRUCTIONS,
  memory: MEMORY,
  extensions: EXTENSIONS,
  languageServers: setting({
    name: 'lspServers',
    format: 'language-servers',
    shape: 'map',
    schema: languageServerSchema,
    needsTrust: () => 'server',
    describe: describeServerEntry,
    combine: (entries) => entries.map(({ name, value }) => ({ ...value, name })),
  }),
  /** For commands. Providers' keys and addresses are left out. */
  env: ENV,
  /** Every variable that the files set, so that the secret ones can be hidden. */
  writtenEnv: computed(({ merged }) =>
    merged.entries(ENV).map(({ name, value }): [string, string] => [name, value]),
  ),
  /** `null` where any model may be used. */
  availableModels: wholeList('availableModels', lineSchema, {
    combine: (entries) => joinLists(entries, 'policy'),
  }),

  /** Whether the folder itself is trusted, so that git may run with the folder's configuration. */
  isTrusted: computed(({ isTrusted }) => isTrusted),
  /** What the project's files hold that the user has not trusted yet. */
  untrusted: computed(({ merged, definitionItems, flags, trust }) => [
    ...[...merged.untrusted].filter(([entry]) => !merged.isOverruled(entry)).map(([, item]) => item),
    ...definitionItems.filter(({ id }) => !flags.trust && !trust.items.includes(id)),
  ]),
  problems: computed(({ layers }) => layers.flatMap((layer) => layer.problems)),
  /** A hash of each settings file's entries, to tell which file has changed. */
  files: computed(({ layers }) =>
    layers
      .filter(({ place, entries }) => place.format === 'settings' && entries.length > 0)
      .map(({ place: { scope, file }, entries }) => ({
        scope,
        file,
        hash: sha256(entries.map(serializeEntry).sort().join()),
      })),
  ),
})

/** Every scope merged, without the entries that do not count. A change makes a new object. */
export type Settings = Resolved<typeof SETTINGS>
export type AutoModeSettings = Settings['autoMode']
export type ExtensionSettings = Settings['extensions']
export type LanguageServerSettings = Settings['languageServers'][number]
export type ServerPattern = z.infer<typeof serverPatternSchema>
export type MarketplaceSource = z.infer<typeof marketplaceSourceSchema>
type Declaration = Pick<Place, 'scope' | 'file'> & {
  name: string
  value: Record<string, unknown>
  folder?: string
}

function unsupported(names: string, scopes?: Key['scopes']): Key[] {
  const key = { schema: z.unknown(), needsTrust: () => null, isUnsupported: true, scopes }
  return names.split(' ').map((name) => ({ ...key, name }))
}

const KEYS: Key[] = [
  ...new Set(SETTINGS.keys),
  MEMORY_FOLDER,
  ...unsupported('agent sandbox.network.httpProxyPort sandbox.network.socksProxyPort'),
  ...unsupported('policyHelper forceRemoteSettingsRefresh wslInheritsWindowsSettings', POLICY),
  ...unsupported('forceLoginMethod forceLoginOrgUUID forceLoginGatewayUrl', POLICY),
  // Nothing acts on these keys. They are read so that the trust dialog shows and covers them.
  ...['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'otelHeadersHelper'].map((name) =>
    enabling(name),
  ),
  ...['statusLine', 'fileSuggestion', 'enableAllProjectMcpServers'].map((name) => enabling(name)),
  enabling('enabledMcpjsonServers', 'list'),
  enabling('extraKnownMarketplaces', 'map'),
]

/** The keys that count in a file. */
export function findKeys({ format, scope }: Place): Key[] {
  return KEYS.filter((key) => (key.format ?? 'settings') === format && (key.scopes?.includes(scope) ?? true))
}
