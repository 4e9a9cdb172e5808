import { TriangleAlert } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { MergeGoal, MergedFile, MergePreview, Obstacle, Some, SubmoduleNote } from '#contract/merging'
import { request } from '../../state/core/bridge'
import { Button } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { LineCounts } from '../../ui/LineCounts'
import { withSpace } from '../../ui/format'
import type { Attempts } from './attempts'

interface SectionProps {
  title: string
  startsOpen: boolean
  list: Some<unknown>
  children: ReactNode
}

function Section({ title, startsOpen, list, children }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const [open, setOpen] = useState(startsOpen)
  if (list.count === 0) return null
  const more = list.count - list.items.length
  return (
    <Fold open={open} onToggle={setOpen} summary={<span>{title}</span>}>
      <ul className="merge-list" aria-label={title}>
        {children}
        {more > 0 && <li className="muted">{t('rewind.more', { count: more })}</li>}
      </ul>
    </Fold>
  )
}

function Files({
  title,
  files,
  conflicts = [],
}: {
  title: string
  files: Some<MergedFile>
  conflicts?: string[]
}): ReactNode {
  const { t } = useTranslation()
  return (
    <Section title={title} startsOpen list={files}>
      {files.items.map(({ path, status, from, added, removed }) => (
        <li key={path}>
          <code className="truncate path" title={from ? `${from} → ${path}` : path}>
            <bdi>{path}</bdi>
          </code>{' '}
          {status !== 'modified' && <span className="merge-tag muted">{t(`changes.status.${status}`)} </span>}
          {conflicts.includes(path) && <span className="merge-tag needs-you">{t('merge.conflictTag')} </span>}
          <LineCounts added={added} removed={removed} />
        </li>
      ))}
    </Section>
  )
}

export function PreviewLists({ preview, goal }: { preview: MergePreview; goal: MergeGoal }): ReactNode {
  const { t } = useTranslation()
  const [commits, files] =
    goal === 'land' ? [preview.ahead, preview.files] : [preview.behind, preview.incoming]
  const { uncommitted, conflicts } = preview
  // Without commits of its own, the worktree's two lists of files would be the same.
  const isAllUncommitted = goal === 'land' && commits.count === 0
  return (
    <div className="merge-lists">
      <Files
        title={t('merge.uncommitted', { count: uncommitted.count })}
        files={uncommitted}
        conflicts={isAllUncommitted ? conflicts : []}
      />
      <Section
        title={t('merge.commits', { count: commits.count })}
        startsOpen={commits.count <= 3}
        list={commits}
      >
        {commits.items.map(({ id, subject }) => (
          <li key={id}>
            <code className="muted">{id}</code> <span className="truncate">{subject}</span>
          </li>
        ))}
      </Section>
      {!isAllUncommitted && (
        <Files title={t('merge.files', { count: files.count })} files={files} conflicts={conflicts} />
      )}
    </div>
  )
}

interface LeftOutProps {
  root: string
  files: Some<string>
  attempts: Attempts
}

/** The files that were made during a merge. They are committed only once they are chosen. */
export function LeftOut({ root, files, attempts }: LeftOutProps): ReactNode {
  const { t } = useTranslation()
  if (files.count === 0) return null
  const title = t('merge.leftOut', { count: files.count })
  return (
    <fieldset className="merge-left-out" disabled={attempts.isBusy}>
      <p className="needs-you">{title}</p>
      <ul className="merge-list" aria-label={title}>
        {files.items.map((path) => (
          <li key={path}>
            <code className="truncate path" title={path}>
              <bdi>{path}</bdi>
            </code>
            <Button
              aria-label={t('merge.includeFile', { path })}
              onClick={() => attempts.make(request('merge.include', { root, paths: [path] }))}
            >
              {t('merge.include')}
            </Button>
          </li>
        ))}
      </ul>
    </fieldset>
  )
}

const MAX_NAMED_FILES = 8

interface WarningProps {
  text: string
  details: string[]
  children?: ReactNode
}

export function Warning({ text, details, children }: WarningProps): ReactNode {
  const { t } = useTranslation()
  const more = details.length - MAX_NAMED_FILES
  return (
    <div className="merge-warning">
      <TriangleAlert className="needs-you" size={14} aria-hidden />
      <p>
        {withSpace(text)}
        {details.length > 0 && (
          <code className="detail">
            {details.slice(0, MAX_NAMED_FILES).join(', ')} {more > 0 && t('rewind.more', { count: more })}
          </code>
        )}
        {children}
      </p>
    </div>
  )
}

export function Obstacles({ obstacles }: { obstacles: Obstacle[] }): ReactNode {
  const { t } = useTranslation()
  return obstacles.map((obstacle) => {
    const folder = 'folder' in obstacle ? obstacle.folder : ''
    return (
      <Warning
        key={obstacle.kind + folder}
        text={t(`merge.obstacle.${obstacle.kind}`, { folder })}
        details={obstacle.kind === 'overwrite' ? obstacle.files.items : []}
      />
    )
  })
}

export function SubmoduleNotes({ notes }: { notes: SubmoduleNote[] }): ReactNode {
  const { t } = useTranslation()
  return [...new Set(notes.map(({ kind }) => kind))].map((kind) => (
    <Warning
      key={kind}
      text={t(`merge.submodule.${kind}`)}
      details={notes.flatMap((note) => (note.kind === kind ? note.path : []))}
    />
  ))
}
