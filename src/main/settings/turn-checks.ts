import { TurnError } from '#contract/errors'
import { parseModelRef } from '#contract/model-refs'
import { describeSettingsProblem } from '#contract/problem-text'
import type { Settings } from './settings'

/** With no user to ask, a run stops while its deny rules are unknown. */
export function requireReadable({ problems }: Settings): void {
  const blocking = problems.filter(({ isBlocking }) => isBlocking)
  if (blocking.length > 0)
    throw new TurnError({ kind: 'settings', detail: blocking.map(describeSettingsProblem).join('\n') })
}

/** A name in `availableModels` may be an alias, a family such as `sonnet` or the start of an id, and may name a provider. */
export function requireAvailable(
  { id, provider, aliases }: { id: string; provider: string; aliases: readonly string[] },
  { availableModels }: Settings,
): void {
  const words = (name: string): string => `-${name.toLowerCase().replaceAll('/', '-')}-`
  const covers = ({ provider: named, model }: ReturnType<typeof parseModelRef>): boolean =>
    words(named ?? provider) === words(provider) &&
    (model === '' || [id, ...aliases].some((name) => words(name).includes(words(model))))
  if (!availableModels || availableModels.filter(Boolean).map(parseModelRef).some(covers)) return
  const others = availableModels.join(', ') || 'none'
  const detail = `availableModels in the settings does not list ${id}. Choose a model that it lists: ${others}.`
  throw new TurnError({ kind: 'settings', detail })
}
