import './status-dot.css'
import type { ReactNode } from 'react'
import type { SessionSummary } from '#contract/events'

/** Most urgent first. */
export const TONES = ['attention', 'working', 'failed', 'unread', 'idle'] as const
type Tone = (typeof TONES)[number]

export function getTone({ status, unread }: SessionSummary): Tone {
  if (status === 'working' || status === 'failed') return status
  if (status === 'idle') return unread ? 'unread' : 'idle'
  return 'attention'
}

export function StatusDot({ tone, label }: { tone: Tone; label?: string }): ReactNode {
  return (
    <span className={`dot dot-${tone}`} role={label ? 'img' : undefined} aria-label={label} title={label} />
  )
}
