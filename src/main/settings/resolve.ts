import { ruleListSchema, type Mode, type Rule, type Source, type TrustItem } from '#contract/permissions'
import { sha256 } from '../system/storage/blobs'
import type { PathPattern } from '../system/fs/path-patterns'
import { extensionSettingsOf } from './extension-settings'
import { HOST_KEYS, isProviderVariable, KEYS, type Key, LANGUAGE_SERVERS } from './keys'
import { contentOf, isDoubtful, type Entry, type Layer } from './layer'
import type { Locations } from './locations'
import type { MemoryFolders } from './memory-folder'
import { Merged } from './merged'
import { isImposed, isProjects } from './places'
import type { AutoModeSettings, MemorySettings, SandboxSettings, Settings, SettingsFlags } from './settings'
import type { FolderTrust } from './trust'
import { createTrustItem } from './trust-items'

const STRICTEST_FIRST: Mode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'auto', 'bypassPermissions']

/** All that the settings depend on. */
export interface Inputs {
  root: string
  origin: string
  layers: Layer[]
  locations: Locations
  trust: FolderTrust
  /** What the project's skills and agents hold that needs trust. */
  definitionItems: readonly TrustItem[]
  flags: SettingsFlags
  policyFolders: readonly string[]
  homes: readonly string[]
  memoryFolders: MemoryFolders
  environment: NodeJS.ProcessEnv
}

export function resolveSettings(inputs: Inputs): Settings {
  const { layers, locations, trust, flags } = inputs
  const untrusted = untrustedItems(inputs)
  const merged = new Merged(layers, untrusted)
  const isTrusted = flags.trust === true || trust.isTrusted

  const managedRulesOnly = merged.value(KEYS.managedRulesOnly) ?? false
  const reserved: Key[] = [
    ...(managedRulesOnly ? [KEYS.allow] : []),
    ...(merged.value(KEYS.managedDomainsOnly) ? [KEYS.allowedDomains] : []),
    ...(merged.value(KEYS.managedReadsOnly) ? [KEYS.allowRead] : []),
  ]
  const isOverruled = ({ key, place }: Entry): boolean => place.scope !== 'managed' && reserved.includes(key)

  const rules: Rule[] = []
  const ignoredRules: Settings['ignoredRules'] = []
  for (const list of ruleListSchema.options) {
    for (const entry of merged.written(KEYS[list])) {
      const { anchors } = entry.place
      const rule = { ...sourceOf(entry), list, text: entry.value, ...(anchors && { anchors }) }
      if (isOverruled(entry)) ignoredRules.push({ ...rule, ignored: 'managed-only' })
      else if (untrusted.has(entry)) ignoredRules.push({ ...rule, ignored: 'untrusted' })
      else rules.push(rule)
    }
  }

  // The browser cannot be kept to this machine's pages, so a policy that asks for that takes it away.
  const noBrowser = KEYS.disableBrowser.flatMap((key) => merged.entries(key)).find(({ value }) => value)
  if (noBrowser) rules.push({ ...sourceOf(noBrowser), list: 'deny', text: 'Browser' })

  const disabledModes = disabledModesIn(merged)

  return {
    isTrusted,
    untrusted: [
      ...[...untrusted].filter(([entry]) => !isOverruled(entry)).map(([, item]) => item),
      ...inputs.definitionItems.filter(({ id }) => !flags.trust && !trust.items.includes(id)),
    ],
    problems: layers.flatMap((layer) => layer.problems),
    rules,
    ignoredRules,
    managedRulesOnly,
    folders: merged.entries(KEYS.folders).flatMap((entry) => {
      const location = locations.get(entry)
      return location ? [{ ...sourceOf(entry), path: location.base, text: entry.value }] : []
    }),
    defaultMode: defaultModeOf(merged, inputs, isTrusted, disabledModes),
    disabledModes,
    autoMode: autoModeOf(merged),
    sandbox: sandboxOf(merged, locations, isOverruled),
    encoding: merged.value(KEYS.encoding),
    instructions: {
      encoding: merged.value(KEYS.encoding),
      policyFolders: inputs.policyFolders,
      homes: inputs.homes,
      excludes: KEYS.excludes.flatMap((key) => merged.entries(key).map(({ value }) => value)),
      readsAddedFolders: isSet('CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD', merged, inputs),
      approved: flags.trust ? 'all' : trust.items,
    },
    memory: memoryOf(merged, inputs),
    extensions: extensionSettingsOf(merged),
    languageServers: merged.entries(LANGUAGE_SERVERS).map(({ name, value }) => ({ ...value, name })),
    writtenEnv: merged.entries(KEYS.env).map(({ name, value }) => [name, value]),
    availableModels: merged.allowlist([KEYS.availableModels], 'policy'),
    files: layers
      .filter(({ place, entries }) => place.format === 'settings' && entries.length > 0)
      .map(({ place: { scope, file }, entries }) => ({
        scope,
        file,
        hash: sha256(entries.map(contentOf).sort().join()),
      })),
    env: Object.fromEntries(
      merged
        .entries(KEYS.env)
        .filter(({ name }) => !isProviderVariable(name))
        .map(({ name, value }) => [name, value] as const)
        .reverse(),
    ),
  }
}

function untrustedItems({ root, origin, layers, locations, trust, flags }: Inputs): Map<Entry, TrustItem> {
  const untrusted = new Map<Entry, TrustItem>()
  if (flags.trust) return untrusted
  const approved = new Set(trust.items)
  for (const entry of layers.flatMap((layer) => layer.entries)) {
    const item = createTrustItem(entry, { root, origin }, locations, trust.firstPath)
    if (item && !approved.has(item.id)) untrusted.set(entry, item)
  }
  return untrusted
}

function sourceOf({ place: { scope, file } }: Entry): Source {
  return { scope, file: scope === 'flags' ? null : file }
}

export function disabledModesIn(merged: Merged): Mode[] {
  const disabled: Mode[] = []
  if (KEYS.disableAuto.some((key) => merged.value(key))) disabled.push('auto')
  if (KEYS.disableBypass.some((key) => merged.value(key))) disabled.push('bypassPermissions')
  return disabled
}

function defaultModeOf(
  merged: Merged,
  { layers, flags }: Inputs,
  isTrusted: boolean,
  disabled: Mode[],
): Mode {
  if (flags.permissionMode && !disabled.includes(flags.permissionMode)) return flags.permissionMode
  const doubtful = layers
    .filter(
      (layer) => isDoubtful(layer) || layer.problems.some(({ detail }) => detail === KEYS.defaultMode.name),
    )
    .map(({ place }) => place.file)
  let mode: Mode = 'default'
  for (const { key, place, value } of merged.entries(KEYS.defaultMode).reverse()) {
    const wanted = disabled.includes(value) ? 'default' : value
    // Even `default`, which needs no trust, would loosen the user's `plan`.
    const onlyTightens =
      doubtful.includes(place.file) ||
      (isProjects(place) && (!isTrusted || place.anchors !== undefined) && !key.loosens(value))
    if (!onlyTightens || STRICTEST_FIRST.indexOf(wanted) < STRICTEST_FIRST.indexOf(mode)) mode = wanted
  }
  return mode
}

/** Whether a variable is turned on, in the settings' `env` or else in the environment. */
function isSet(variable: string, merged: Merged, { environment }: Inputs): boolean {
  const value = merged.entries(KEYS.env).find(({ name }) => name === variable)?.value ?? environment[variable]
  return /^(1|true|yes|on)$/i.test(value?.trim() ?? '')
}

function memoryOf(merged: Merged, inputs: Inputs): MemorySettings {
  const [entry] = merged.entries(KEYS.autoMemory)
  const isDisabled = isSet('CLAUDE_CODE_DISABLE_AUTO_MEMORY', merged, inputs)
  return {
    ...inputs.memoryFolders,
    isOn: !isDisabled && (entry?.value ?? true),
    isFixed: isDisabled || isImposed(entry?.place.scope),
  }
}

function autoModeOf(merged: Merged): AutoModeSettings {
  const lines = (key: Key<string[]>): string[] | null => {
    const lists = merged.entries(key)
    return lists.length > 0 ? [...new Set(lists.flatMap(({ value }) => value))] : null
  }
  return {
    environment: lines(KEYS.autoEnvironment) ?? [],
    allow: lines(KEYS.autoAllow),
    softDeny: lines(KEYS.autoSoftDeny),
    hardDeny: lines(KEYS.autoHardDeny) ?? [],
    judgesAllCommands: merged.value(KEYS.judgesAllCommands) ?? false,
  }
}

function sandboxOf(
  merged: Merged,
  locations: Locations,
  isOverruled: (entry: Entry) => boolean,
): SandboxSettings {
  const counted = (key: Key<string>): Entry<string>[] =>
    merged.entries(key).filter((entry) => !isOverruled(entry))
  const texts = (key: Key<string>): string[] => [...new Set(counted(key).map(({ value }) => value.trim()))]
  const paths = (key: Key<string>): PathPattern[] => {
    const all = counted(key).flatMap((entry) => locations.get(entry) ?? [])
    return [...new Map(all.map((location) => [JSON.stringify(location), location])).values()]
  }
  const [autoAllow] = merged.entries(KEYS.sandboxAutoAllow)
  return {
    enabled: merged.value(KEYS.sandboxEnabled) ?? true,
    failIfUnavailable: merged.value(KEYS.failIfUnavailable) ?? false,
    autoAllow: {
      isOn: autoAllow?.value ?? false,
      isFixed: isImposed(autoAllow?.place.scope),
    },
    excludedCommands: texts(KEYS.excludedCommands),
    allowUnsandboxedCommands: merged.value(KEYS.allowUnsandboxed) ?? true,
    allowWrite: paths(KEYS.allowWrite),
    denyWrite: paths(KEYS.denyWrite),
    allowRead: paths(KEYS.allowRead),
    denyRead: [...paths(KEYS.denyRead), ...paths(KEYS.credentialFiles)],
    hosts: (['allow', 'deny'] as const).flatMap((list) =>
      counted(HOST_KEYS[list]).map((entry) => ({ ...sourceOf(entry), list, text: entry.value.trim() })),
    ),
    managedDomainsOnly: merged.value(KEYS.managedDomainsOnly) ?? false,
    strictAllowlist: merged.entries(KEYS.strictAllowlist).some(({ value }) => value),
    deniedVariables: texts(KEYS.credentialVariables),
    allowUnixSockets: merged.value(KEYS.allUnixSockets)
      ? 'all'
      : paths(KEYS.unixSockets).map(({ base }) => base),
  }
}
