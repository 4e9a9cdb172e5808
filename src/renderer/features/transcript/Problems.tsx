import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Problem } from '#contract/results'
import { FileLink } from './FileLink'

/** What a language server says that an edit broke. */
export function Problems({ problems }: { problems: Problem[] }): ReactNode {
  const { t } = useTranslation()
  return (
    <ul className="call-problems" aria-label={t('call.problems', { count: problems.length })}>
      {problems.map(({ path, line, severity, message }, index) => (
        <li key={index}>
          <FileLink to={{ path, line }}>
            <code className={severity === 'error' ? 'bad' : 'muted'}>{`${path}:${line}`}</code>
          </FileLink>{' '}
          {message}
        </li>
      ))}
    </ul>
  )
}
