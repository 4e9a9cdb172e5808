import './changes.css'
import {
  Check,
  ChevronDown,
  FileDiff,
  GitBranch,
  MessageSquare,
  MessageSquareX,
  ScanSearch,
  TriangleAlert,
} from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ChangedFile, ChangeList, Scope } from '#contract/review'
import type { Reply } from '../../state/core/bridge'
import { setPanelView, usePanelView } from '../../state/core/panel'
import { useBranches } from '../../state/core/projects'
import {
  discardComments,
  forgetDiscarded,
  getCommentText,
  restoreDiscarded,
  sendComments,
  useComments,
  useDiscardedCount,
} from '../../state/review/comments'
import { rereadDisk, useIsOutdated } from '../../state/review/disk'
import { useUnsavedPaths } from '../../state/review/edits'
import { runReview, useIsReviewing, useOpenFindings } from '../../state/review/findings'
import { toggleReviewed, useIsReviewed } from '../../state/review/reviewed'
import type { SessionRef } from '../../state/session/sessions'
import { useConflictStatus } from '../../state/worktrees/merging'
import { Button, IconButton } from '../../ui/Button'
import { UnsavedMark } from '../../ui/editor/FilePane'
import { formatList } from '../../ui/format'
import { Loading } from '../../ui/Loaded'
import { Menu, MenuChoice } from '../../ui/Menu'
import { Placeholder } from '../../ui/Placeholder'
import { RefusalText } from '../../ui/RefusalText'
import { Rows } from '../../ui/Rows'
import { CommitDialog } from './CommitDialog'
import { FileChange } from './FileChange'
import { FileLine } from './FileLine'
import { FindingCount, isAbout, OtherFindings } from './Findings'

const KINDS = ['turn', 'session', 'uncommitted', 'base'] as const

function ScopeMenu({ sessionId, base }: { sessionId: string; base?: string }): ReactNode {
  const { t } = useTranslation()
  const { scope } = usePanelView(sessionId)
  const chosen = scope.kind === 'turn' && scope.turn !== undefined ? 'chosenTurn' : scope.kind
  return (
    <Menu
      trigger={
        <Button className="scope-button" title={t('changes.scopeHint')}>
          <span className="truncate">
            {base ? t('changes.against', { base }) : t(`changes.scope.${chosen}`)}
          </span>
          <ChevronDown size={13} aria-hidden />
        </Button>
      }
      className="menu menu-list scope-menu"
    >
      <DropdownMenu.RadioGroup value={chosen}>
        {KINDS.map((kind) => (
          <MenuChoice key={kind} value={kind} onSelect={() => setPanelView(sessionId, { scope: { kind } })}>
            {t(`changes.scope.${kind}`)}
          </MenuChoice>
        ))}
      </DropdownMenu.RadioGroup>
    </Menu>
  )
}

interface ChangedFilesProps {
  session: SessionRef
  list: ChangeList
  shown: ChangedFile
}

function ConflictMark({ root, file }: { root: string; file: ChangedFile }): ReactNode {
  const { t, i18n } = useTranslation()
  const conflicts = useConflictStatus(root)?.conflicts.filter(({ files }) =>
    files.some((path) => path === file.path || path === file.from),
  )
  if (!conflicts?.length) return null
  const names = formatList(new Set(conflicts.map(({ name }) => name)), i18n.language)
  const text = t('merge.conflictsWith', { names })
  return (
    <span className="changed-conflict needs-you truncate" title={text}>
      {text}{' '}
    </span>
  )
}

function ChangedFiles({ session, list, shown }: ChangedFilesProps): ReactNode {
  const { t } = useTranslation()
  const unsaved = useUnsavedPaths(session.root)
  const commented = new Set(
    useComments(session.sessionId)
      .filter(getCommentText)
      .map(({ path }) => path),
  )
  const findings = useOpenFindings()
  const isReviewed = useIsReviewed(session.sessionId)
  const reviewed = list.files.filter(isReviewed).length
  const choose = ({ path }: ChangedFile): void => setPanelView(session.sessionId, { changed: path })
  return (
    <>
      <Rows
        role="listbox"
        label={t('changes.files')}
        className="changed-files"
        items={list.files}
        active={list.files.indexOf(shown)}
        onMove={choose}
        onKeyDown={(event) => {
          if (event.key !== ' ') return
          event.preventDefault()
          toggleReviewed(session.sessionId, shown)
        }}
        row={(file, index) => ({
          'aria-selected': file === shown,
          'aria-posinset': index + 1,
          'aria-setsize': list.files.length,
          onClick: () => choose(file),
          children: (
            <FileLine file={file}>
              {isReviewed(file) && (
                <Check className="changed-reviewed" size={13} role="img" aria-label={t('reviewed.is')} />
              )}
              <ConflictMark root={session.root} file={file} />
              {unsaved.includes(file.path) && <UnsavedMark />}
              <FindingCount count={findings.filter((finding) => isAbout(finding, file)).length} />
              {commented.has(file.path) && (
                <MessageSquare className="good" size={12} role="img" aria-label={t('comments.has')} />
              )}
            </FileLine>
          ),
        })}
      />
      <p className="file-note figures">
        {t('reviewed.count', { reviewed, total: list.files.length + list.omitted })}
      </p>
      {list.omitted > 0 && <p className="file-note">{t('changes.omitted', { count: list.omitted })}</p>}
    </>
  )
}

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

function ReviewButton({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { scope } = usePanelView(session.sessionId)
  return (
    <Button
      className="changes-review"
      icon={ScanSearch}
      aria-label={t('review.start')}
      title={t('review.startHint')}
      disabled={useIsReviewing()}
      onClick={() => void runReview(session, [scope], '')}
    >
      <span>{t('review.start')}</span>
    </Button>
  )
}

function LaterTurnNote({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <p className="changes-note" role="status">
      {t('reviewed.laterTurn')}
      {(['turn', 'session'] as const).map((kind) => (
        <button
          key={kind}
          type="button"
          className="text-button"
          onClick={() => setPanelView(sessionId, { scope: { kind } })}
        >
          {t(kind === 'turn' ? 'reviewed.showLast' : 'reviewed.showAll')}
        </button>
      ))}
    </p>
  )
}

function DiscardedNote({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const count = useDiscardedCount(session.sessionId)
  if (count === 0) return null
  return (
    <p className="changes-note" role="status">
      {t('reviewed.discarded', { count })}
      <button type="button" className="text-button" onClick={() => restoreDiscarded(session)}>
        {t('reviewed.bringBack')}
      </button>
      <button type="button" className="text-button" onClick={() => forgetDiscarded(session.sessionId)}>
        {t('common.dismiss')}
      </button>
    </p>
  )
}

interface ChangesProps {
  session: SessionRef
  list: Reply<'changes.list'> | null
  /** The disk version that the list was read at. */
  version: number
}

export function Changes({ session, list, version }: ChangesProps): ReactNode {
  const { t } = useTranslation()
  const findings = useOpenFindings()
  const commentCount = useComments(session.sessionId).filter(getCommentText).length + findings.length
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
        {listed && listed.files.length > 0 && <ReviewButton session={session} />}
        {commentCount > 0 && (
          <div className="changes-comments">
            <IconButton
              icon={MessageSquareX}
              label={t('comments.discard')}
              onClick={() => discardComments(session, findings)}
            />
            <Button variant="primary" onClick={() => void sendComments(session, findings)}>
              {t('comments.send', { count: commentCount })}
            </Button>
          </div>
        )}
        {hasRepository && <Button onClick={() => setCommitting(true)}>{t('commit.open')}</Button>}
      </div>
      <DiscardedNote session={session} />
      {listed?.hasLaterTurn && <LaterTurnNote sessionId={session.sessionId} />}
      {!list && <Loading />}
      {listed && !(isUpdating && listed.files.length === 0) && <Listed session={session} list={listed} />}
      {listed && <OtherFindings session={session} files={listed.files} />}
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
