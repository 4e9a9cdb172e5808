import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Goal, MergedFile, MergePreview, Some } from '#contract/merging'
import { Fold } from '../../ui/Fold'
import { LineCounts } from '../../ui/LineCounts'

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

export function PreviewLists({ preview, goal }: { preview: MergePreview; goal: Goal }): ReactNode {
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
