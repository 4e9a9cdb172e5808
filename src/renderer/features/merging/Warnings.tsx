import { TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Obstacle, SubmoduleNote } from '#contract/merging'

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
        {text}{' '}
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
