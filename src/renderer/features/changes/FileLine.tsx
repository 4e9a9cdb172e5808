import type { TFunction } from 'i18next'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Author, ChangedFile } from '#contract/review'
import { LineCounts } from '../../ui/LineCounts'

function authorText(author: Author, t: TFunction): string {
  if (author.kind === 'command') return t('changes.author.command', { command: author.command })
  if (author.kind === 'session' || author.kind === 'agent-and-session')
    return t(`changes.author.${author.kind}`, { title: author.title || t('sessions.untitled') })
  return t(`changes.author.${author.kind}`)
}

/** The content of a changed file's row. `children` are marks beside its name. */
export function FileLine({ file, children }: { file: ChangedFile; children?: ReactNode }): ReactNode {
  const { t } = useTranslation()
  const { path, status, isLink, author } = file
  const who = authorText(author, t)
  const hint =
    author.kind === 'maybe' ? 'changes.maybeHint' : author.kind === 'maybe-you' && 'changes.maybeYouHint'
  const tags = [status !== 'modified' && t(`changes.status.${status}`), isLink && t('changes.status.link')]
  return (
    <>
      <code className={status === 'deleted' ? 'truncate path muted' : 'truncate path'} title={path}>
        <bdi>{path}</bdi>
      </code>{' '}
      {tags.map(
        (tag) =>
          tag && (
            <span key={tag} className="changed-tag">
              {tag}{' '}
            </span>
          ),
      )}
      {children}
      <span className="changed-author truncate" title={hint ? t(hint) : who}>
        {who}
      </span>{' '}
      {file.added + file.removed > 0 && <LineCounts added={file.added} removed={file.removed} />}
    </>
  )
}
