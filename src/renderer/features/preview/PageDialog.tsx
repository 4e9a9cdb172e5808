import { type ReactNode, useEffect, useId, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import type { PageDialog as Dialog } from '#contract/preview'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { Form, TextInput } from '../../ui/Form'
import { act, nameSite } from './actions'

/** A page may ask for a secret in any field, and its dialog does not outlast the app. */
const answers = defineDrafts('page-dialog', z.object({ text: z.string(), password: z.string() }), {
  withoutSecrets: () => ({ text: '', password: '' }),
})

const ACCEPT = {
  alert: 'ok',
  confirm: 'ok',
  prompt: 'ok',
  beforeunload: 'leave',
  'sign-in': 'signIn',
} as const

/** A page's dialog lies over that page only, and takes the keyboard only from a user who has just used the page. */
export function PageDialog({
  session,
  dialog,
  takesFocus,
}: {
  session: SessionRef
  dialog: Dialog
  takesFocus: boolean
}): ReactNode {
  const { id, kind, url, message, defaultText } = dialog
  const { t } = useTranslation()
  const textId = useId()
  const form = useRef<HTMLFormElement>(null)
  const draft = useDraft(answers, [session.sessionId, kind, url, message], {
    text: defaultText,
    password: '',
  })
  const site = nameSite(url) || t('preview.dialog.thisPage')
  const isLeaving = kind === 'beforeunload'
  const title = isLeaving
    ? t('preview.dialog.leaveTitle')
    : t(kind === 'sign-in' ? 'preview.dialog.signInTitle' : 'preview.dialog.says', { site })

  useEffect(() => {
    if (takesFocus) form.current?.querySelector<HTMLElement>('input, [type=submit]')?.focus()
  }, [takesFocus])

  function answer(accept: boolean): void {
    act(session, { type: 'answer', id, accept, ...draft.value })
    act(session, { type: 'focus' })
    if (accept) draft.discard()
  }

  return (
    <div className="preview-backdrop">
      <Form
        ref={form}
        className="preview-dialog"
        role="alertdialog"
        aria-label={title}
        aria-describedby={textId}
        onSubmit={() => answer(true)}
        onKeyDown={(event) => {
          if (event.key !== 'Escape' || event.nativeEvent.isComposing) return
          // Elsewhere Esc stops the agent.
          event.stopPropagation()
          answer(false)
        }}
      >
        <strong>{title}</strong>
        <p id={textId}>{isLeaving ? t('preview.dialog.leaveText') : message}</p>
        {(kind === 'prompt' || kind === 'sign-in') && (
          <TextInput
            aria-label={t(kind === 'prompt' ? 'preview.dialog.answer' : 'preview.dialog.user')}
            placeholder={kind === 'prompt' ? undefined : t('preview.dialog.user')}
            value={draft.value.text}
            onFocus={({ target }) => target.select()}
            onChange={(text) => draft.change({ text })}
          />
        )}
        {kind === 'sign-in' && (
          <TextInput
            type="password"
            aria-label={t('preview.dialog.password')}
            placeholder={t('preview.dialog.password')}
            value={draft.value.password}
            onChange={(password) => draft.change({ password })}
          />
        )}
        <div className="actions">
          {kind !== 'alert' && (
            <Button onClick={() => answer(false)}>
              {t(isLeaving ? 'preview.dialog.stay' : 'common.cancel')}
            </Button>
          )}
          <Button type="submit" variant="primary">
            {t(`preview.dialog.${ACCEPT[kind]}`)}
          </Button>
        </div>
      </Form>
    </div>
  )
}
