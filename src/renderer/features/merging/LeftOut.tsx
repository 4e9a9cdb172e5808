import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Some } from '#contract/merging'
import { actOnMerge } from '../../state/worktrees/landing'
import { Button } from '../../ui/Button'
import type { Attempts } from './attempts'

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
              onClick={() => attempts.make(actOnMerge('merge.include', { root, paths: [path] }))}
            >
              {t('merge.include')}
            </Button>
          </li>
        ))}
      </ul>
    </fieldset>
  )
}
