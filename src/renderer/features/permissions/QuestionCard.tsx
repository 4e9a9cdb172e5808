import { type ComponentProps, type ReactNode, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { shortcutLabel, useApp } from '../../state/core/app-state'
import type { Refused } from '../../state/core/bridge'
import type { SessionRef } from '../../state/session/sessions'
import { focusComposer } from '../../state/core/view'
import { InlineRefusal } from '../../ui/RefusalText'

/** A new question ignores input this long, because a click or key may have been meant for the previous question. */
export const ARMING_MS = 400

export interface QuestionProps<Asked> {
  session: SessionRef
  question: Asked
  waiting: number
}

interface QuestionCardProps extends Omit<ComponentProps<'section'>, 'onKeyDown'> {
  label: string
  heading: ReactNode
  /** A button at the end of the heading's line. */
  action?: ReactNode
  /** How many more questions wait after this one. */
  waiting: number
  /** Why the last answer was not taken. */
  refusal: Refused | undefined
}

/** A dialog that never takes the focus by itself: the user may be typing. Ctrl/Cmd+J goes to it. */
export function QuestionCard({
  label,
  heading,
  action,
  waiting,
  refusal,
  children,
  ...rest
}: QuestionCardProps): ReactNode {
  const { t } = useTranslation()
  const card = useRef<HTMLElement>(null)
  const mac = useApp((state) => state.platform === 'mac')

  useEffect(() => {
    function enter(event: KeyboardEvent): void {
      if (event.key.toLowerCase() !== 'j' || !(mac ? event.metaKey : event.ctrlKey) || event.altKey) return
      // The inbox shows several cards, and the first one takes the key.
      if (card.current !== document.querySelector('.question')) return
      event.preventDefault()
      card.current?.focus()
    }
    window.addEventListener('keydown', enter)
    return () => window.removeEventListener('keydown', enter)
  }, [mac])

  return (
    <section
      ref={card}
      className="question"
      role="dialog"
      aria-label={label}
      tabIndex={-1}
      onKeyDown={(event) => {
        if (event.key !== 'Escape') return
        // Leaves the dialog; only the next Escape stops the turn.
        event.preventDefault()
        focusComposer()
      }}
      {...rest}
    >
      <header>
        <h2 role="alert">{heading}</h2>
        {waiting > 0 && (
          <span className="needs-you figures">{t('question.waiting', { count: waiting })}</span>
        )}
        <kbd className="question-key">{t('question.focusHint', { keys: shortcutLabel('J') })}</kbd>
        {action}
      </header>
      {children}
      <InlineRefusal refusal={refusal} />
    </section>
  )
}
