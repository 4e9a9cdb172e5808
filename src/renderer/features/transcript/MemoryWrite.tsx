import './call.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CallRow } from '#contract/transcript'
import { useConversation } from '../../state/session/conversation'
import { useQuery } from '../../state/core/query'
import { useFold } from '../../state/core/reading'
import { restoreAtOnce } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { Fold } from '../../ui/Fold'
import { LineCounts } from '../../ui/LineCounts'
import { CallBody } from './CallBody'

interface MemoryWriteProps {
  id: string
  session: SessionRef
  row: CallRow
  path: string
}

/** Nobody was asked before this write, so it can be taken back by itself. */
export function MemoryWrite({ id, session, row, path }: MemoryWriteProps): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(id)
  const target = { kind: 'file', path, call: id } as const
  const changeCount = useConversation(({ transcript }) => transcript.changeCount)
  const preview = useQuery('restore.preview', { ...session, target }, changeCount)
  const isUndone = preview?.ok === true && !preview.value?.items.length

  return (
    <div className="memory-write" role="group" aria-label={t('memory.write')}>
      <Fold
        {...fold}
        summary={
          <>
            <span>{t('memory.saved')}</span>{' '}
            <span className="call-subject truncate" title={path}>
              <ExactText text={path.split(/[\\/]/).at(-1) ?? path} />
            </span>{' '}
            {row.details?.kind === 'edit' && (
              <LineCounts added={row.details.added} removed={row.details.removed} />
            )}
          </>
        }
      >
        <CallBody id={id} session={session} row={row} />
      </Fold>
      {isUndone ? (
        <span className="muted">{t('memory.undone')}</span>
      ) : (
        <Button variant="quiet" onClick={() => void restoreAtOnce(session, target)}>
          {t('rewind.confirm.turn')}
        </Button>
      )}
    </div>
  )
}
