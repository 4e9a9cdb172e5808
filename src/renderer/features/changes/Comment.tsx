import './comment.css'
import { Pencil, Trash2 } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { changeComment, type LineComment, removeComment } from '../../state/review/comments'
import { Button, IconButton } from '../../ui/Button'

interface CommentProps {
  sessionId: string
  comment: LineComment
  /** The user has just asked for it. A box that was left open earlier does not take the focus. */
  isNew: boolean
}

export function Comment({ sessionId, comment, isNew }: CommentProps): ReactNode {
  const { t } = useTranslation()
  const { id, first, last, text, draft } = comment
  const card = useRef<HTMLDivElement>(null)
  const wantsFocus = useRef(isNew)
  const isOpen = draft !== undefined
  const label = first === last ? t('comments.onLine', { first }) : t('comments.onLines', { first, last })

  useEffect(() => {
    const box = card.current?.querySelector('textarea')
    if (!isOpen || !box || !wantsFocus.current) return
    box.focus({ preventScroll: true })
    box.setSelectionRange(box.value.length, box.value.length)
  }, [isOpen])

  function close(words: string): void {
    card.current?.closest('.monaco-editor')?.querySelector<HTMLElement>('[role="textbox"]')?.focus()
    if (words.trim()) changeComment(sessionId, id, { text: words.trim(), draft: undefined })
    else removeComment(sessionId, id)
  }

  function edit(): void {
    wantsFocus.current = true
    changeComment(sessionId, id, { draft: text })
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Escape') close(text)
    else if (event.key === 'Enter' && !event.shiftKey) close(draft ?? '')
    else return
    event.preventDefault()
  }

  return (
    <div ref={card} className={isOpen ? 'comment comment-open' : 'comment'} role="group" aria-label={label}>
      {isOpen ? (
        <>
          <textarea
            aria-label={label}
            placeholder={t('comments.placeholder')}
            value={draft}
            onChange={(event) => changeComment(sessionId, id, { draft: event.target.value })}
            onKeyDown={onKeyDown}
          />
          <div className="actions actions-end">
            <Button variant="quiet" onClick={() => close(text)}>
              {t('common.cancel')}
            </Button>
            <Button disabled={!draft.trim()} onClick={() => close(draft)}>
              {t('comments.keep')}
            </Button>
          </div>
        </>
      ) : (
        <>
          <p>
            {first !== last && <span className="muted figures">{`${first}–${last} `}</span>}
            {text}
          </p>
          <IconButton icon={Pencil} label={t('comments.edit')} onClick={edit} />
          <IconButton icon={Trash2} label={t('comments.remove')} onClick={() => close('')} />
        </>
      )}
    </div>
  )
}
