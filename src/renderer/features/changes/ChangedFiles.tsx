import { MessageSquare } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { ChangedFile, ChangeList } from '#contract/review'
import { useComments, wordsOf } from '../../state/review/comments'
import { useUnsavedPaths } from '../../state/review/edits'
import { useStanding } from '../../state/worktrees/merging'
import { setPanelView } from '../../state/core/panel'
import type { SessionRef } from '../../state/session/sessions'
import { UnsavedMark } from '../../ui/editor/FilePane'
import { Rows } from '../../ui/Rows'
import { FileLine } from './FileLine'

interface ChangedFilesProps {
  session: SessionRef
  list: ChangeList
  shown: ChangedFile
}

function ConflictMark({ root, file }: { root: string; file: ChangedFile }): ReactNode {
  const { t, i18n } = useTranslation()
  const clashes = useStanding(root)?.conflicts.filter(({ files }) =>
    files.some((path) => path === file.path || path === file.from),
  )
  if (!clashes?.length) return null
  const names = new Intl.ListFormat(i18n.language).format(new Set(clashes.map(({ name }) => name)))
  const text = t('merge.conflictsWith', { names })
  return (
    <span className="changed-conflict needs-you truncate" title={text}>
      {text}{' '}
    </span>
  )
}

export function ChangedFiles({ session, list, shown }: ChangedFilesProps): ReactNode {
  const { t } = useTranslation()
  const unsaved = useUnsavedPaths(session.root)
  const commented = new Set(
    useComments(session.sessionId)
      .filter(wordsOf)
      .map(({ path }) => path),
  )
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
        row={(file, index) => ({
          'aria-selected': file === shown,
          'aria-posinset': index + 1,
          'aria-setsize': list.files.length,
          onClick: () => choose(file),
          children: (
            <FileLine file={file}>
              <ConflictMark root={session.root} file={file} />
              {unsaved.includes(file.path) && <UnsavedMark />}
              {commented.has(file.path) && (
                <MessageSquare className="good" size={12} role="img" aria-label={t('comments.has')} />
              )}
            </FileLine>
          ),
        })}
      />
      {list.omitted > 0 && <p className="file-note">{t('changes.omitted', { count: list.omitted })}</p>}
    </>
  )
}
