import { create } from 'zustand'
import type { BaselineProgress } from '#contract/baseline'
import type { CheckRun } from '#contract/verdict'
import { onEvent } from '../core/bridge'
import { perform } from '../core/refusals'
import type { SessionRef } from './sessions'

interface Search extends BaselineProgress {
  command: string
  cwd: string
}

/** The running "Was it already failing?" of each session, by its id. */
export const useBaselineSearches = create<Record<string, Search | undefined>>(() => ({}))

/** The answer arrives as a row of the conversation. */
export async function askBaseline(
  session: SessionRef,
  { command, cwd }: CheckRun,
  turn?: string,
): Promise<void> {
  const show = (progress: BaselineProgress | null): void =>
    useBaselineSearches.setState({
      [session.sessionId]: progress ? { ...progress, command, cwd } : undefined,
    })
  show({ phase: 'now', output: '' })
  const stopListening = onEvent((event) => {
    if (event.type === 'baseline-progress' && event.sessionId === session.sessionId && event.progress)
      show(event.progress)
  })
  await perform('baseline.run', { ...session, command, cwd, turn })
  stopListening()
  show(null)
}
