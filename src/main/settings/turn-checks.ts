import { TurnError } from '#contract/errors'
import { describeSettingsProblem } from '#contract/problem-text'
import type { Settings } from './settings'

/** With no user to ask, a run stops while its deny rules are unknown. */
export function requireReadable({ problems }: Settings): void {
  const blocking = problems.filter(({ isBlocking }) => isBlocking)
  if (blocking.length > 0)
    throw new TurnError({ kind: 'settings', detail: blocking.map(describeSettingsProblem).join('\n') })
}

/** A name in `availableModels` may be a family, such as `sonnet`, or the start of an id. */
export function requireAvailable(model: string, { availableModels }: Settings): void {
  const words = (id: string): string => `-${id.toLowerCase().replaceAll('/', '-')}-`
  if (!availableModels || availableModels.some((name) => words(model).includes(words(name)))) return
  const others = availableModels.join(', ') || 'none'
  const detail = `availableModels in the settings does not list ${model}. Choose a model that it lists: ${others}.`
  throw new TurnError({ kind: 'settings', detail })
}
