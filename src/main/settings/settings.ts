import path from 'node:path'
import { z } from 'zod'
import type { AddedFolder, ListedHost, Rule, RuleList, Source } from '#contract/permissions'
import { parseRule, splitRules } from '#contract/rule-syntax'
import { sha256 } from '../system/storage/blobs'
import { findEncoding } from '../workspace/text/text'
import { type Entry, type Key, serializeEntry } from './entries'
import { EXTENSIONS, languageServerSchema } from './extension-settings'
import { AUTO_MODE, DEFAULT_MODE, findDisabledModes, MODE_BANS } from './mode-settings'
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
  NOT_PROJECTS,
  paths,
  POLICY,
  type Resolved,
  restriction,
  type Row,
  type Setting,
  setting,
  textSchema,
  wholeList,
} from './rows'
import { describeServerEntry, describeVariable } from './trust-items'

// Every setting is a row of `SETTINGS`. Parsing, trust, broken files and the `Settings` type all follow from the rows.

// Permissions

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

// Checks

/** One entry holds the whole list, so that taking a command out needs trust as adding one does. */
export const CHECKS: Setting<string[]> = setting({
  name: 'checks',
  schema: z.array(textSchema.trim()).transform((commands) => [...new Set(commands)]),
  problem: 'commands',
  needsTrust: () => 'check',
  describe: ({ value }) => value,
  // The user's own `npm test` runs the folder's code too.
  combine: ([first], { merged, isTrusted }) =>
    first && (isTrusted || merged.isFixed(CHECKS)) ? first.value : [],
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
  /** The commands that the user has confirmed as the project's checks. The highest scope decides the whole list. */
  checks: CHECKS,
  checksSetting: computed(({ merged }) => ({
    isSet: merged.value(CHECKS) !== undefined,
    isFixed: merged.isFixed(CHECKS),
  })),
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
    // A worktree and its project folder may hold the same item.
    ...new Map(
      [...merged.untrusted]
        .filter(([entry]) => !merged.isOverruled(entry))
        .map(([, item]) => [item.id, item]),
    ).values(),
    ...definitionItems.filter(({ id }) => !flags.trust && !trust.items.includes(id)),
  ]),
  problems: computed(({ layers }) => layers.flatMap((layer) => layer.problems)),
  /** For each file, the keys that nothing acts on. */
  ignoredKeys: computed(({ layers }) =>
    layers.flatMap(({ place, ignored }) => (ignored?.length ? [{ file: place.file, keys: ignored }] : [])),
  ),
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
