import './status-dot.css'
import type { ReactNode } from 'react'
import type { SessionSummary } from '#contract/events'
import { type Group, STATE_GROUPS } from '#contract/inbox'

/** A group of the inbox, or `idle` for a session that is not in it. */
export type Tone = Group | 'idle'

/** Most urgent first. */
export const TONES: readonly Group[] = ['needs-you', 'failed', 'working', 'unchecked', 'proved', 'replied']

/** The class that colours a state's words. */
export const TONE_CLASSES: Partial<Record<Tone, string>> = {
  'needs-you': 'needs-you',
  failed: 'bad',
  proved: 'good',
}

export function getTone({ state }: Pick<SessionSummary, 'state'>): Tone {
  return state ? STATE_GROUPS[state] : 'idle'
}

export function StatusDot({ tone, label }: { tone: Tone; label?: string }): ReactNode {
  return (
    <span className={`dot dot-${tone}`} role={label ? 'img' : undefined} aria-label={label} title={label} />
  )
}
