import type { ExtensionProblem } from '#contract/extensions'
import type { TrustItem } from '#contract/permissions'
import type { Checkouts } from '../settings/places'
import type { Settings } from '../settings/settings'
import { createFieldTrustItem } from '../settings/trust-items'
import { isInside, shownPath } from '../system/fs/paths'
import type { Definition } from './definitions'

/** The agent may write a project's definitions, so what would let it do more has to be trusted each time. */
const POWERS = new Map<string, TrustItem['kind']>([
  ['allowed-tools', 'allow'],
  ['permissionMode', 'mode'],
  ['hooks', 'hook'],
  ['mcpServers', 'server'],
])

const STRICT_MODES = new Set<unknown>(['default', 'manual', 'plan', 'dontAsk'])

export interface Trusted {
  definitions: Definition[]
  problems: ExtensionProblem[]
  /** Those that are trusted too. */
  items: TrustItem[]
}

/** Leaves out a project's definitions until its folder is trusted, and each of their powers until that is. */
export function trustedOf(
  all: readonly Definition[],
  { root, origin }: Checkouts,
  settings: Settings,
): Trusted {
  const { approved } = settings.instructions
  const trusted: Trusted = { definitions: [], problems: [], items: [] }
  for (const definition of all) {
    const { scope, file } = definition.origin
    const fields = { ...definition.fields }
    for (const [name, kind] of scope === 'project' ? POWERS : []) {
      if (!fields[name] || (kind === 'mode' && STRICT_MODES.has(fields[name]))) continue
      const item = createFieldTrustItem(
        shownPath(isInside(root, file) ? root : origin, file),
        kind,
        name,
        fields[name],
      )
      if (!trusted.items.some(({ id }) => id === item.id)) trusted.items.push(item)
      if (approved === 'all' || approved.includes(item.id)) continue
      delete fields[name]
      if (settings.isTrusted) trusted.problems.push({ file, kind: 'untrusted', detail: name })
    }
    if (scope !== 'project' || settings.isTrusted) trusted.definitions.push({ ...definition, fields })
    else trusted.problems.push({ file, kind: 'untrusted', detail: '' })
  }
  return trusted
}
