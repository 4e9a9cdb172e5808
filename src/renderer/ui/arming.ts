import { useEffect, useState } from 'react'

/**
 * False for a moment after `subject` changes, since a click or key may still come that was meant for
 * the previous content. With `atOnce`, the first subject has no delay.
 */
export function useArmed(subject: string, delayMs: number, atOnce = false): boolean {
  const [armedFor, setArmedFor] = useState(atOnce ? subject : null)
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor(subject), delayMs)
    return () => clearTimeout(timer)
  }, [subject, delayMs])
  return armedFor === subject
}
