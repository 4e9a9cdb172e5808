import './dialogs.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'

/** The first of `count` paths. */
export function PathList({ paths, count }: { paths: string[]; count: number }): ReactNode {
  const { t } = useTranslation()
  return (
    <ul className="path-list" tabIndex={0}>
      {paths.map((path) => (
        <li key={path}>
          <code className="truncate" title={path}>
            {path}
          </code>
        </li>
      ))}
      {count > paths.length && <li className="muted">{t('rewind.more', { count: count - paths.length })}</li>}
    </ul>
  )
}
