import type { Live, LiveDelta, SessionEvent } from './events'
import { USER_OUTPUT_PREFIX } from './habits'

export const noLive: Live = { text: '', reasoning: '', calling: '', output: {} }

export function addDelta(live: Live, delta: LiveDelta): Live {
  return {
    text: live.text + (delta.text ?? ''),
    reasoning: live.reasoning + (delta.reasoning ?? ''),
    calling: delta.calling ?? live.calling,
    output: delta.output ? { ...live.output, ...delta.output } : live.output,
  }
}

function keepUserOutput(live: Live): Live {
  const kept = Object.entries(live.output).filter(([id, text]) => text && id.startsWith(USER_OUTPUT_PREFIX))
  return kept.length > 0 ? { ...noLive, output: Object.fromEntries(kept) } : noLive
}

/** Keeps `Live` in step with a session's events. Main and the window both use it, so they agree. */
export function advanceLive(live: Live, event: SessionEvent): Live {
  if (event.type === 'delta') return addDelta(live, event.delta)
  if (event.type === 'reply-discarded') return keepUserOutput(live)
  if (event.type !== 'entry') return live

  const { entry } = event
  if (entry.type === 'assistant' || entry.type === 'turn-end') return keepUserOutput(live)
  if ((entry.type === 'result' || entry.type === 'checks') && entry.callId in live.output) {
    const others = Object.entries(live.output).filter(([callId]) => callId !== entry.callId)
    return { ...live, output: Object.fromEntries(others) }
  }
  return live
}
