import { MessageSquarePlus, RotateCw } from 'lucide-react'
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { TerminalSummary } from '#contract/terminal-commands'
import { useApp } from '../../state/core/app-state'
import type { SessionRef } from '../../state/session/sessions'
import { restartTerminal, sendToAgent, setWantsFocus, useTerminals } from '../../state/core/terminal'
import { Button } from '../../ui/Button'
import { type Emulator, openEmulator } from './emulator'

interface TerminalScreenProps {
  session: SessionRef
  terminal: TerminalSummary
}

export function TerminalScreen({ session, terminal }: TerminalScreenProps): ReactNode {
  const { t } = useTranslation()
  const { root } = session
  const { id, exit, starts } = terminal
  const element = useRef<HTMLDivElement>(null)
  const emulator = useRef<Emulator>(null)
  const [hasSelection, setHasSelection] = useState(false)
  const isMac = useApp((state) => state.platform === 'mac')
  const wantsFocus = useTerminals((state) => state.wantsFocus && !state.opening[root])

  async function send(): Promise<void> {
    const text = emulator.current?.xterm.getSelection() ?? ''
    if (text.trim() && (await sendToAgent(session, text))) emulator.current?.xterm.clearSelection()
  }
  const onSend = useEffectEvent(() => void send())
  const onEnter = useEffectEvent(() => {
    if (exit) restartTerminal({ root, id })
    return exit !== null
  })

  const hadFocus = useRef(false)
  useEffect(() => {
    const parent = element.current
    if (!parent) return undefined
    const opened = openEmulator(
      parent,
      { root, id },
      { onSelection: setHasSelection, onSend: () => onSend(), onEnter: () => onEnter() },
    )
    emulator.current = opened
    if (hadFocus.current) opened.xterm.focus()
    return () => {
      hadFocus.current = parent.contains(document.activeElement)
      emulator.current = null
      setHasSelection(false)
      opened.dispose()
    }
  }, [root, id, starts])

  useEffect(() => {
    if (!wantsFocus) return
    emulator.current?.xterm.focus()
    setWantsFocus(false)
  }, [wantsFocus])

  return (
    <div className="terminal-body">
      <div className="terminal-screen" ref={element} />
      {exit && (
        <div className="terminal-foot" role="status">
          <span className="truncate">
            {exit.code ? t('terminal.exitedWith', { code: exit.code }) : t('terminal.exited')}
          </span>
          <Button icon={RotateCw} hint="↵" onClick={() => restartTerminal({ root, id })}>
            {t('terminal.restart')}
          </Button>
        </div>
      )}
      <div className="terminal-foot">
        {hasSelection ? (
          <Button
            variant="primary"
            icon={MessageSquarePlus}
            hint={isMac ? '⌘↵' : 'Ctrl Shift ↵'}
            onClick={() => void send()}
          >
            {t('terminal.send')}
          </Button>
        ) : (
          <>
            <span className="terminal-select-hint truncate">{t('terminal.selectHint')}</span>
            <span className="terminal-leave-hint">
              <kbd>{isMac ? '⌃`' : 'Ctrl `'}</kbd> {t('terminal.leaveHint')}
            </span>
          </>
        )}
      </div>
    </div>
  )
}
