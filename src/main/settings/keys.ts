import path from 'node:path'
import { z } from 'zod'
import { modeSchema, type RuleList, type TrustItem } from '#contract/permissions'
import { parseRule, splitRules } from '#contract/rule-syntax'
import { findEncoding } from '../workspace/text/encoding-names'
import { languageServerSchema } from './language-server'
import type { Place } from './places'

/** How one key of a settings file is read. */
export interface Key<Value = unknown> {
  /** With dots between the levels. */
  name: string
  /** A `list` or `map` gives an entry for each of its members, and `hooks` one for each handler. */
  shape: 'one' | 'list' | 'map' | 'hooks'
  /** Of one entry. */
  schema: z.ZodType<Value>
  /** What a value turns on or lets through. `null` for one that can only tighten. */
  loosens(value: Value): TrustItem['kind'] | null
  /** A wrong value may hide a restriction. */
  restricts?: boolean
  /** Stands in for a value that cannot be read. */
  strictest?: Value
  /** `strictest` would refuse commands, so outside the policy it is not assumed of a file that nobody has read. */
  refuses?: boolean
  /** It is ignored in any other scope. */
  scopes?: readonly Place['scope'][]
  /** Whether a project's files may hold this entry at all. */
  fitsProjects?(value: Value, name: string): boolean
  /** For a `map`. */
  names?: RegExp
  isRule?: boolean
  isPath?: boolean
  /** It restricts in a way that Coppice cannot obey, so a file that turns it on blocks. */
  isUnsupported?: boolean
}

const MANAGED = ['managed'] as const
const NOT_PROJECTS = ['managed', 'flags', 'user'] as const

/** U+FFFD is what is left of bytes that could not be decoded, so it would match nothing that was meant. */
const words = z.string().regex(/^(?=\s*\S)[^\0\ufffd]*$/)
/** `"C:\temp"` is valid JSON, but it holds a tab and not the path that was meant. */
const line = words.regex(/^\P{Cc}*$/u)
const object = z.looseObject({})

const PROVIDERS =
  'OPENAI|AZURE_OPENAI|GEMINI|GOOGLE_GEMINI|COSTRICT|CLAUDE_CODE|OPENROUTER|DEEPSEEK|DASHSCOPE|MOONSHOT|ZHIPUAI|GROK|XAI'
const PROVIDER_VARIABLE = new RegExp(
  `^(ANTHROPIC_.*|GOOGLE_API_KEY|AWS_BEARER_TOKEN_BEDROCK|(${PROVIDERS})_(.*_)?(KEY|TOKEN|SECRET|URL|BASE|ENDPOINT|HEADERS))$`,
  'i',
)

/** A model provider's key or address. */
export function isProviderVariable(name: string): boolean {
  return PROVIDER_VARIABLE.test(name)
}

export function isRuleFor(list: RuleList, text: string): boolean {
  const rule = parseRule(text)
  if (!rule || !(rule.tool === 'Bash' ? words : line).safeParse(text).success) return false
  // `Read(a), Read(b)` has the form of one rule, which would match nothing.
  const parts = splitRules(text)
  if (parts.length > 1 && parts.every((part) => /^[A-Z]\w*\(.*\)$/s.test(part))) return false
  return list !== 'allow' || !rule.tool.includes('*') || /^mcp__[^*]+__/.test(rule.tool)
}

function rules(list: RuleList): Key<string> {
  return {
    name: `permissions.${list}`,
    shape: 'list',
    schema: z.string().refine((text) => isRuleFor(list, text)),
    loosens: () => (list === 'allow' ? 'allow' : null),
    restricts: list !== 'allow',
    isRule: true,
  }
}

function grants(name: string, kind: TrustItem['kind']): Key<string> {
  return { name, shape: 'list', schema: line, loosens: () => kind }
}

function limits(name: string): Key<string> {
  return { name, shape: 'list', schema: line, loosens: () => null, restricts: true }
}

function toggle(name: string, strictest: boolean): Key<boolean> {
  const kind = name.startsWith('sandbox.') ? 'sandbox' : 'setting'
  const loosens = (value: boolean): TrustItem['kind'] | null => (value === strictest ? null : kind)
  return { name, shape: 'one', schema: z.boolean(), loosens, strictest }
}

function guard(name: string, strictest: boolean): Key<boolean> {
  return { ...toggle(name, strictest), restricts: true }
}

/** The manuals put these both at the top and under `permissions`. */
function disabling(name: string): Key<'disable'>[] {
  return [name, `permissions.${name}`].map((spelling) => ({
    name: spelling,
    shape: 'one',
    schema: z.literal('disable'),
    loosens: () => null,
    restricts: true,
    strictest: 'disable',
  }))
}

/** One entry for the whole list, since an empty list differs from none. */
function prose(name: string, restricts: boolean): Key<string[]> {
  return {
    name: `autoMode.${name}`,
    shape: 'one',
    schema: z.array(z.string()),
    loosens: (lines) => (restricts || lines.length === 0 ? null : 'setting'),
    restricts,
    scopes: NOT_PROJECTS,
  }
}

function enabling(name: string, shape: Key['shape'] = 'one'): Key {
  return { name, shape, schema: z.unknown(), loosens: (value) => (value === false ? null : 'setting') }
}

/** One entry for the whole list, since an empty list differs from none. */
function wholeList<Member>(name: string, member: z.ZodType<Member>): Key<Member[]> {
  return { name, shape: 'one', schema: z.array(member), loosens: () => null, restricts: true }
}

/** A project could widen the user's list with it, or turn the user's own hooks off. */
function hookLimit(name: string): Key<string[]> {
  return { ...wholeList(name, line), loosens: () => 'setting' }
}

/** Coppice cannot put a credential into a request on its way, so `mask` hides it as `deny` does. */
function credentials(name: string, field: 'path' | 'name'): Key<string> {
  const entry = z.looseObject({ mode: z.enum(['deny', 'mask']).optional() })
  return { ...limits(`sandbox.credentials.${name}`), schema: entry.transform((one) => one[field]).pipe(line) }
}

function unsupported(name: string, scopes?: Key['scopes']): Key {
  return { name, shape: 'one', schema: z.unknown(), loosens: () => null, isUnsupported: true, scopes }
}

export const serverPatternSchema = z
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

export const CUSTOMIZATIONS = ['skills', 'agents', 'hooks', 'mcp'] as const

const pluginOnly: Key<boolean | string[]> = {
  name: 'strictPluginOnlyCustomization',
  shape: 'one',
  schema: z.union([z.boolean(), z.array(z.string())]),
  loosens: () => null,
  restricts: true,
  strictest: true,
  scopes: MANAGED,
}

const skillOverrides: Key<string> = {
  name: 'skillOverrides',
  shape: 'map',
  schema: z.enum(['on', 'name-only', 'user-invocable-only', 'off']),
  loosens: (value) => (value === 'on' || value === 'name-only' ? 'setting' : null),
  restricts: true,
}

const externalPageTools: Key<boolean> = {
  ...guard('browserExternalPageTools', true),
  strictest: undefined,
  schema: z.string().transform((value) => /^disabled?$/i.test(value)),
  scopes: MANAGED,
}

const defaultMode: Key<z.infer<typeof modeSchema>> = {
  name: 'permissions.defaultMode',
  shape: 'one',
  schema: z.preprocess((mode) => (mode === 'manual' ? 'default' : mode), modeSchema),
  loosens: (mode) => (['default', 'plan', 'dontAsk'].includes(mode) ? null : 'mode'),
  strictest: 'default',
  fitsProjects: (mode) => mode !== 'auto',
}

const env: Key<string> = {
  name: 'env',
  shape: 'map',
  names: /^[A-Za-z_]\w*$/,
  schema: z.union([z.string().regex(/^[^\0]*$/), z.number(), z.boolean()]).transform(String),
  loosens: () => 'env',
  fitsProjects: (_, name) => !isProviderVariable(name),
}

const memoryFolder: Key<string> = {
  name: 'autoMemoryDirectory',
  shape: 'one',
  schema: line.refine((folder) => path.isAbsolute(folder) || /^~[\\/]/.test(folder)),
  loosens: () => 'setting',
  scopes: NOT_PROJECTS,
}

const encoding: Key<string> = {
  name: 'files.encoding',
  shape: 'one',
  schema: z.string().transform(findEncoding).pipe(z.string()),
  loosens: () => null,
}

/** An entry is named after its event, and holds a handler with its group's `matcher`. */
const hooks: Key<Record<string, unknown>> = {
  name: 'hooks',
  shape: 'hooks',
  schema: object,
  loosens: () => 'hook',
}

export const MCP_SERVERS: Key<Record<string, unknown>> = {
  name: 'mcpServers',
  shape: 'map',
  schema: object,
  loosens: () => 'server',
}

/** The whole of a `.lsp.json`. */
export const LANGUAGE_SERVERS: Key<z.infer<typeof languageServerSchema>> = {
  name: 'lspServers',
  shape: 'map',
  schema: languageServerSchema,
  loosens: () => 'server',
}

/** To read another key, add it here and ask `Merged` for it. Trust and broken files are then seen to. */
export const KEYS = {
  allow: rules('allow'),
  ask: rules('ask'),
  deny: rules('deny'),
  folders: { ...grants('permissions.additionalDirectories', 'folder'), isPath: true },
  defaultMode,
  disableBypass: disabling('disableBypassPermissionsMode'),
  disableAuto: disabling('disableAutoMode'),
  managedRulesOnly: { ...guard('allowManagedPermissionRulesOnly', true), scopes: MANAGED },

  autoEnvironment: prose('environment', false),
  autoAllow: { ...prose('allow', false), strictest: [] as string[] },
  autoSoftDeny: prose('soft_deny', true),
  autoHardDeny: prose('hard_deny', true),
  judgesAllCommands: { ...guard('autoMode.classifyAllShell', true), scopes: NOT_PROJECTS },

  sandboxEnabled: guard('sandbox.enabled', true),
  failIfUnavailable: { ...guard('sandbox.failIfUnavailable', true), refuses: true },
  allowUnsandboxed: { ...guard('sandbox.allowUnsandboxedCommands', false), refuses: true },
  sandboxAutoAllow: toggle('sandbox.autoAllowBashIfSandboxed', false),
  excludedCommands: grants('sandbox.excludedCommands', 'sandbox'),
  allowWrite: { ...grants('sandbox.filesystem.allowWrite', 'sandbox'), isPath: true },
  allowRead: { ...grants('sandbox.filesystem.allowRead', 'sandbox'), isPath: true },
  denyWrite: { ...limits('sandbox.filesystem.denyWrite'), isPath: true },
  denyRead: { ...limits('sandbox.filesystem.denyRead'), isPath: true },
  managedReadsOnly: { ...guard('sandbox.filesystem.allowManagedReadPathsOnly', true), scopes: MANAGED },
  allowedDomains: grants('sandbox.network.allowedDomains', 'sandbox'),
  deniedDomains: limits('sandbox.network.deniedDomains'),
  managedDomainsOnly: { ...guard('sandbox.network.allowManagedDomainsOnly', true), scopes: MANAGED },
  strictAllowlist: { ...guard('sandbox.network.strictAllowlist', true), scopes: NOT_PROJECTS, refuses: true },
  credentialFiles: { ...credentials('files', 'path'), isPath: true },
  credentialVariables: credentials('envVars', 'name'),
  unixSockets: { ...grants('sandbox.network.allowUnixSockets', 'sandbox'), isPath: true },
  allUnixSockets: toggle('sandbox.network.allowAllUnixSockets', false),

  /** Leaving the user's own instructions out is something to trust. */
  excludes: ['costrictMdExcludes', 'claudeMdExcludes'].map((name) => grants(name, 'setting')),
  autoMemory: toggle('autoMemoryEnabled', false),
  memoryFolder,
  encoding,

  env,
  hooks,
  disableAllHooks: enabling('disableAllHooks'),
  managedHooksOnly: { ...guard('allowManagedHooksOnly', true), scopes: MANAGED },
  hookUrls: hookLimit('allowedHttpHookUrls'),
  hookVariables: hookLimit('httpHookAllowedEnvVars'),
  disabledServers: limits('disabledMcpjsonServers'),
  allowedServers: wholeList('allowedMcpServers', serverPatternSchema),
  deniedServers: wholeList('deniedMcpServers', serverPatternSchema),
  managedServersOnly: { ...guard('allowManagedMcpServersOnly', true), scopes: MANAGED },
  enabledPlugins: enabling('enabledPlugins', 'map'),
  pluginOptions: {
    name: 'pluginConfigs',
    shape: 'map',
    schema: object,
    loosens: () => 'setting',
    scopes: NOT_PROJECTS,
  } satisfies Key<Record<string, unknown>>,
  disableSkillCommands: guard('disableSkillShellExecution', true),
  skillOverrides,
  pluginOnly,
  disableSideloading: { ...guard('disableSideloadFlags', true), scopes: MANAGED },
  allowedMarketplaces: ['strictKnownMarketplaces', 'allowedMarketplaces'].map((name) => ({
    ...wholeList(name, marketplaceSourceSchema),
    scopes: MANAGED,
  })),
  blockedMarketplaces: { ...wholeList('blockedMarketplaces', marketplaceSourceSchema), scopes: MANAGED },
  availableModels: wholeList('availableModels', line),
  disableBrowser: [
    externalPageTools,
    { ...guard('disableBrowserExternalNavigation', true), strictest: undefined, scopes: MANAGED },
  ],
  unsupported: [
    ...['agent', 'sandbox.network.httpProxyPort', 'sandbox.network.socksProxyPort'].map((name) =>
      unsupported(name),
    ),
    ...`policyHelper forceRemoteSettingsRefresh wslInheritsWindowsSettings forceLoginMethod forceLoginOrgUUID
      forceLoginGatewayUrl`
      .split(/\s+/)
      .map((name) => unsupported(name, MANAGED)),
  ],
  /** Nothing acts on these. They are here so that trusting a project shows and covers them. */
  enabling: [
    ...['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'otelHeadersHelper'].map((name) =>
      enabling(name),
    ),
    ...['statusLine', 'fileSuggestion', 'enableAllProjectMcpServers'].map((name) => enabling(name)),
    enabling('enabledMcpjsonServers', 'list'),
    enabling('extraKnownMarketplaces', 'map'),
  ],
}

const SETTINGS_KEYS: Key[] = Object.values(KEYS).flat()

export function keysOf({ format, scope }: Place): Key[] {
  if (format === 'language-servers') return [LANGUAGE_SERVERS]
  return format === 'servers'
    ? [MCP_SERVERS]
    : SETTINGS_KEYS.filter((key) => key.scopes?.includes(scope) ?? true)
}

export const HOST_KEYS = { allow: KEYS.allowedDomains, deny: KEYS.deniedDomains }
