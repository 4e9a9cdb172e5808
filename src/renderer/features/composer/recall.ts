import { type KeyboardEvent, useRef } from 'react'
import { sentMessages } from '../../state/session/conversation'

/**
 * Up and Down walk through earlier messages. The returned function gives the text for a key, or `null`
 * to leave the key to the caret. It starts only from an empty box, so it never replaces a draft.
 */
export function useRecall(): (event: KeyboardEvent<HTMLTextAreaElement>) => string | null {
  const stepsBack = useRef(0)

  return ({ key, currentTarget: { value, selectionStart } }) => {
    if (key !== 'ArrowUp' && key !== 'ArrowDown') return null
    const earlier = ['', ...new Set(sentMessages().reverse())]
    if (value === '') stepsBack.current = 0
    if (value !== earlier[stepsBack.current]) return null

    const up = key === 'ArrowUp'
    const linesAhead = up ? value.slice(0, selectionStart) : value.slice(selectionStart)
    const next = stepsBack.current + (up ? 1 : -1)
    const text = earlier[next]
    if (linesAhead.includes('\n') || text === undefined) return null
    stepsBack.current = next
    return text
  }
}
