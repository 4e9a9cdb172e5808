import { useEffect } from 'react'
import { isWorking, useConversation } from '../../state/session/conversation'
import { openRewind } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { stopTurn } from '../../state/session/turns'

const DOUBLE_PRESS_MS = 800

/** Esc stops the turn, and a second one soon after opens the rewind dialog. */
export function useEscape(session: SessionRef): void {
  useEffect(() => {
    let firstPress = -Infinity
    function onKeyDown(event: KeyboardEvent): void {
      const isSecond = event.timeStamp - firstPress < DOUBLE_PRESS_MS
      firstPress = -Infinity
      // A menu or dialog that closes on Escape marks the key as used.
      if (event.key !== 'Escape' || event.defaultPrevented || event.repeat) return
      if (isSecond) return openRewind()
      firstPress = event.timeStamp
      if (isWorking(useConversation.getState())) stopTurn(session)
    }
    window.addEventListener('keydown', onKeyDown)
    return () => window.removeEventListener('keydown', onKeyDown)
  }, [session])
}
