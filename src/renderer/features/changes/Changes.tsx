import './changes.css'
import { FileDiff, GitBranch, MessageSquareX, TriangleAlert } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ChangeList, Scope } from '#contract/review'
import type { Reply } from '../../state/core/bridge'
import { dropComments, sendComments, useComments, wordsOf } from '../../state/review/comments'
import { rereadDisk, useIsOutdated } from '../../state/review/disk'
import { setPanelView, usePanelView } from '../../state/core/panel'
import { useBranches } from '../../state/core/projects'
import type { SessionRef } from '../../state/session/sessions'
import { Button, IconButton } from '../../ui/Button'
import { Loading } from '../../ui/Loading'
import { Placeholder } from '../../ui/Placeholder'
import { RefusalText } from '../../ui/RefusalText'
import { ChangedFiles } from './ChangedFiles'
import { CommitDialog } from './CommitDialog'
import { FileChange } from './FileChange'
import { ScopeMenu } from './ScopeMenu'

function Listed({ session, list }: { session: SessionRef; list: ChangeList }): ReactNode {
  const { t } = useTranslation()
  const { sessionId } = session
  const { scope, changed } = usePanelView(sessionId)
  const shown = list.files.find((file) => file.path === changed) ?? list.files[0]
  const shownPath = shown?.path
  // A file that joins the list must not take the place of the one being read.
  useEffect(() => {
    if (shownPath !== undefined && shownPath !== changed) setPanelView(sessionId, { changed: shownPath })
  }, [sessionId, shownPath, changed])

  if (list.unavailable) {
    return (
      <Placeholder icon={GitBranch} title={t(`changes.unavailable.${list.unavailable}.title`)}>
        <p>{t(`changes.unavailable.${list.unavailable}.next`)}</p>
      </Placeholder>
    )
  }
  if (!shown) {
    return (
      <Placeholder icon={FileDiff} title={t(`changes.empty.${scope.kind}.title`, { base: list.base })}>
        <p>{t(`changes.empty.${scope.kind}.next`)}</p>
      </Placeholder>
    )
  }
  const compared: Scope = scope.kind === 'turn' ? { kind: 'turn', turn: list.turn } : scope
  return (
    <>
      <ChangedFiles session={session} list={list} shown={shown} />
      <FileChange
        key={`${JSON.stringify(compared)} ${shown.path}`}
        session={session}
        scope={compared}
        file={shown}
      />
    </>
  )
}

interface ChangesProps {
  session: SessionRef
  list: Reply<'changes.list'> | null
  /** The disk's version that the list is of. */
  version: number
}

export function Changes({ session, list, version }: ChangesProps): ReactNode {
  const { t } = useTranslation()
  const commentCount = useComments(session.sessionId).filter(wordsOf).length
  const hasRepository = useBranches((branches) => Boolean(branches[session.root]))
  const [isCommitting, setCommitting] = useState(false)
  const listed = list?.ok ? list.value : undefined
  const isUpdating = useIsOutdated(version) && listed !== undefined

  return (
    <>
      <div className="changes-bar">
        <ScopeMenu sessionId={session.sessionId} base={listed?.base} />
        {isUpdating && (
          <span className="changes-updating muted" role="status">
            {t('changes.updating')}
          </span>
        )}
        {commentCount > 0 && (
          <div className="changes-comments">
            <IconButton
              icon={MessageSquareX}
              label={t('comments.discard')}
              onClick={() => dropComments(session.sessionId)}
            />
            <Button variant="primary" onClick={() => void sendComments(session)}>
              {t('comments.send', { count: commentCount })}
            </Button>
          </div>
        )}
        {hasRepository && <Button onClick={() => setCommitting(true)}>{t('commit.open')}</Button>}
      </div>
      {!list && <Loading />}
      {listed && !(isUpdating && listed.files.length === 0) && <Listed session={session} list={listed} />}
      {list && !list.ok && (
        <Placeholder icon={TriangleAlert} title={t('changes.failed')}>
          <RefusalText refusal={list} />
          <div className="actions">
            <Button onClick={rereadDisk}>{t('common.retry')}</Button>
          </div>
        </Placeholder>
      )}
      {isCommitting && (
        <CommitDialog session={session} reviewed={listed?.files ?? []} onClose={() => setCommitting(false)} />
      )}
    </>
  )
}
