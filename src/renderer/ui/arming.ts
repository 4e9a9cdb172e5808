import { useEffect, useState } from 'react'

/**
 * False for a moment after `subject` changes, since a click or key may still come that was meant for
 * what stood there before. `atOnce` spares the first subject the wait.
 */
export function useArmed(subject: string, delayMs: number, atOnce = false): boolean {
  const [armedFor, setArmedFor] = useState(atOnce ? subject : null)
  useEffect(() => {
    const timer = setTimeout(() => setArmedFor(subject), delayMs)
    return () => clearTimeout(timer)
  }, [subject, delayMs])
  return armedFor === subject
}
