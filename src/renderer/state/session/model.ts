import { type ChosenModel, formatModelRef, resolveChoice } from '#contract/model-refs'
import { useApp } from '../core/app-state'
import { useProviders } from '../core/providers'
import { useConversation } from './conversation'

/** The model of the session on screen. `ref` names the model together with its provider. */
export function useSessionModel(): ChosenModel & { ref: string } {
  const choice = useConversation(({ transcript }) => transcript.modelChoice)
  const usual = useApp((state) => state.model.model)
  const chosen = resolveChoice(choice, useProviders())
  // The providers are listed just after the first frame.
  const model = chosen.model || (chosen.name ? '' : usual)
  return { ...chosen, model, ref: chosen.name ? formatModelRef(chosen.name, model) : model }
}
