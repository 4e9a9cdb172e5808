import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { MergePreview } from '#contract/merging'
import { useDiskQuery } from '../../state/review/disk'
import { request } from '../../state/core/bridge'
import { Button } from '../../ui/Button'
import { Loaded } from '../../ui/Loaded'
import type { Attempts } from './attempts'
import { Submit } from './Outcome'

interface PullRequestFormProps {
  root: string
  preview: MergePreview
  message: string
  isReady: boolean
  attempts: Attempts
}

export function PullRequestForm({
  root,
  preview,
  message,
  isReady,
  attempts,
}: PullRequestFormProps): ReactNode {
  const { t } = useTranslation()
  const { reply } = useDiskQuery('merge.draftPullRequest', { root })
  const [written, setWritten] = useState<{ title?: string; body?: string }>({})
  const { token, base } = preview
  return (
    <Loaded reply={reply}>
      {(draft) => {
        if (draft.lacks) return <p className="needs-you">{t(`merge.lacks.${draft.lacks}`)}</p>
        const { title = draft.title || (message.split('\n')[0] ?? '').slice(0, 256), body = draft.body } =
          written
        return (
          <>
            <fieldset className="merge-fields" disabled={attempts.isBusy}>
              <label>
                {t('merge.requestTitle')}
                <input
                  className="input"
                  maxLength={256}
                  value={title}
                  onChange={(event) => setWritten({ ...written, title: event.target.value })}
                />
              </label>
              <label>
                {t('merge.requestBody')}
                <textarea
                  className="input"
                  maxLength={20_000}
                  value={body}
                  onChange={(event) => setWritten({ ...written, body: event.target.value })}
                />
              </label>
              <p className="muted small-print">{t('merge.pushes', { ...draft, base })}</p>
            </fieldset>
            <Submit root={root} base={base} attempts={attempts}>
              <Button
                variant="primary"
                disabled={!isReady || !title.trim()}
                onClick={() =>
                  attempts.make(request('merge.openPullRequest', { root, token, message, title, body }))
                }
              >
                {t('merge.openRequest')}
              </Button>
            </Submit>
          </>
        )
      }}
    </Loaded>
  )
}
