import type { Entry, EntryBody } from '#contract/entries'
import { findWindow } from '../../agent/compaction/budget'
import { MEMORY_OFF_TEXT, memoryText } from '../../agent/instruction-notes'
import { contextPart } from '../../agent/prompt'
import { latest, entriesInContext } from '../../history/queries'
import { MAX_INDEX_BYTES, readMemoryIndex, truncateIndex } from '../../settings/memory-files'
import type { Project } from '../../projects/project'
import type { Services } from '../../projects/services'

/** At about three bytes a token, this gives memory a tenth of the window. */
const BYTES_PER_WINDOW_TOKEN = 0.3

/** Memory is told once, and again only when it is turned off or on or has moved. */
export async function memoryEntry(
  path: readonly Entry[],
  project: Project,
  services: Services,
): Promise<EntryBody | null> {
  const { memory } = project.settings
  const value = memory.isOn ? memory.folder : ''
  if ((latest(entriesInContext(path), 'context', ({ topic }) => topic === 'memory')?.value ?? '') === value)
    return null
  const about = { type: 'context', topic: 'memory', value } as const
  if (!memory.isOn) return { ...about, parts: [contextPart(MEMORY_OFF_TEXT)] }

  const index = await readMemoryIndex(memory)
  // A model that cannot be opened is reported by the request that follows.
  const model = index && (await services.models.open(latest(path, 'model')?.model ?? null).catch(() => null))
  const share = Math.floor(((model && findWindow(path, model)) ?? Infinity) * BYTES_PER_WINDOW_TOKEN)
  const whole = services.secrets.conceal(index?.text ?? '')
  const text = truncateIndex(whole, Math.min(MAX_INDEX_BYTES, share))
  const isCut = text !== whole
  return {
    ...about,
    parts: [contextPart(memoryText(memory.folder, index && { ...index, text, isCut }))],
    seen: index && !isCut ? { path: index.file, hash: index.hash } : undefined,
  }
}
