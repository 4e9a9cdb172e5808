import type { Entry, EntryBody } from '#contract/entries'
import smallTemplate from '#resources/prompts/system-small.md?raw'
import fullTemplate from '#resources/prompts/system.md?raw'
import { findWindow } from '../../agent/compaction/budget'
import { isSmallWindow, type Model } from '../../agent/model'
import { latest } from '../../history/queries'
import { findFamily } from '../../models/families'
import { sha256 } from '../../system/storage/blobs'
import type { SessionServices } from '../dependencies'
import type { Role } from '../role'
import { fillSystemPrompt } from './environment'

export interface PromptSources {
  role: Pick<Role, 'parentCall'>
  project: { readonly root: string }
  services: Pick<SessionServices, 'shell'>
}

/** The first system prompt, and a new one only when the model needs another variant. A new one breaks the cache. */
export async function addSystemPrompt(
  log: { readonly path: readonly Entry[]; readonly entries: readonly Entry[] },
  model: Model | null,
  { role, project, services }: PromptSources,
): Promise<EntryBody[]> {
  const isSmall = isSmallWindow(model && findWindow(log.entries, model))
  const addition = isSmall || role.parentCall ? undefined : findFamily(model?.id ?? '').prompt
  const variant = isSmall ? 'small' : addition && sha256(addition).slice(0, 8)
  const current = latest(log.path, 'system')
  if (current && current.variant === variant) return []
  // A subagent keeps the prompt of its definition. The entry still marks that the tools have changed.
  if (current && role.parentCall) return [{ type: 'system', text: current.text, variant }]
  const text = await fillSystemPrompt(isSmall ? smallTemplate : fullTemplate, project.root, services)
  return [{ type: 'system', text: addition ? `${text}\n\n${addition}` : text, variant }]
}
