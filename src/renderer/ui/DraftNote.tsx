import './draft-note.css'
import { PencilLine } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'

interface DraftNoteProps {
  draft: { isEdited: boolean; isOutdated: boolean; keep: () => void; discard: () => void }
}

/** Says that a form shows text that is not saved. While the draft is outdated, the form must not save it. */
export function DraftNote({ draft: { isEdited, isOutdated, keep, discard } }: DraftNoteProps): ReactNode {
  const { t } = useTranslation()
  return (
    <p className="draft-note small-print" role={isOutdated ? 'alert' : undefined}>
      {isEdited && (
        <>
          <PencilLine size={13} aria-hidden />
          <span className={isOutdated ? 'needs-you' : undefined}>
            {t(isOutdated ? 'draft.outdated' : 'draft.kept')}
          </span>
          {isOutdated && (
            <button type="button" className="text-button" onClick={keep}>
              {t('draft.keep')}
            </button>
          )}
          <button type="button" className="text-button" onClick={discard}>
            {t('draft.discard')}
          </button>
        </>
      )}
    </p>
  )
}
