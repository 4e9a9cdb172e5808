import type { ExtensionProblem, Origin } from '#contract/extensions'
import type { TrustItem } from '#contract/permissions'
import type { Checkouts } from '../settings/places'
import type { ExtensionSettings, Settings } from '../settings/settings'
import { sanitizeForDisplay, toText } from '../settings/trust-items'
import { isInside, shownPath } from '../system/fs/paths'
import { sha256 } from '../system/storage/blobs'
import type { Definition } from './definitions'

/** Whether the policy lets a skill, agent, hook or server come from its scope. A refusal is added to `problems`. */
export function isFromAllowedSource(
  kind: ExtensionSettings['pluginOnly'][number],
  { origin: { scope, file } }: { origin: Origin },
  { pluginOnly }: ExtensionSettings,
  problems: ExtensionProblem[],
): boolean {
  if (!pluginOnly.includes(kind) || ['managed', 'plugin', 'built-in'].includes(scope)) return true
  const detail = `${kind} (strictPluginOnlyCustomization)`
  if (!problems.some((other) => other.file === file && other.detail === detail))
    problems.push({ file: file ?? '', kind: 'forbidden', detail })
  return false
}

/** The agent may write a project's definitions, so each field that grants more needs trust after every change. */
const GRANTING_FIELDS = new Map<string, TrustItem['kind']>([
  ['allowed-tools', 'allow'],
  ['permissionMode', 'mode'],
  ['hooks', 'hook'],
  ['mcpServers', 'server'],
  ['model', 'provider'],
])

const STRICT_MODES = new Set<unknown>(['default', 'manual', 'plan', 'dontAsk'])

function grantsNothing(kind: TrustItem['kind'], value: unknown): boolean {
  if (kind === 'provider') return !toText(value).includes('::')
  return kind === 'mode' && STRICT_MODES.has(value)
}

interface Trusted {
  definitions: Definition[]
  problems: ExtensionProblem[]
  /** Every item that needs trust, whether or not it has been trusted. */
  items: TrustItem[]
}

/** Leaves out a project's definitions until its folder is trusted, and each granting field until that field is trusted. */
export function filterTrusted(all: readonly Definition[], checkouts: Checkouts, settings: Settings): Trusted {
  const { root, origin } = checkouts
  const { approved } = settings.instructions
  const trusted: Trusted = { definitions: [], problems: [], items: [] }
  for (const definition of all) {
    const { scope, file } = definition.origin
    const shown = shownPath(isInside(root, file) ? root : origin, file)
    const fields = { ...definition.fields }
    for (const [name, kind] of scope === 'project' ? GRANTING_FIELDS : []) {
      if (!fields[name] || grantsNothing(kind, fields[name])) continue
      const id = sha256(JSON.stringify([shown, name, fields[name]]))
      const item = { id, kind, file: shown, text: sanitizeForDisplay(toText(fields[name])) }
      if (!trusted.items.some((other) => other.id === id)) trusted.items.push(item)
      if (approved === 'all' || approved.includes(id)) continue
      delete fields[name]
      if (settings.isTrusted) trusted.problems.push({ file, kind: 'untrusted', detail: name })
    }
    if (scope !== 'project' || settings.isTrusted) trusted.definitions.push({ ...definition, fields })
    else trusted.problems.push({ file, kind: 'untrusted', detail: '' })
  }
  return trusted
}
