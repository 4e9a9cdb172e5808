import { CircleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { ExtensionProblem } from '#contract/extensions'
import { recallTrust } from '../../state/core/trust'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { relativeTo } from '../../ui/paths'

export function ExtensionProblems({
  root,
  problems,
}: {
  root: string
  problems: ExtensionProblem[]
}): ReactNode {
  const { t } = useTranslation()
  if (problems.length === 0) return null
  function reviewTrust(): void {
    closeOverlay()
    recallTrust(root)
  }
  return (
    <ul className="extension-problems" aria-label={t('extensions.problems')}>
      {problems.map(({ file, kind, detail }, index) => (
        <li key={index}>
          <CircleAlert size={14} aria-hidden />
          <div>
            <code>{relativeTo(root, file)}</code>
            <p className="small-print muted">{t(`extensions.problem.${kind}`, { detail })}</p>
          </div>
          {kind === 'untrusted' && <Button onClick={reviewTrust}>{t('extensions.reviewTrust')}</Button>}
        </li>
      ))}
    </ul>
  )
}
