import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { InstructionFile } from '#contract/memory'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { relativeTo } from '../../ui/paths'

interface InstructionListProps {
  root: string
  files: InstructionFile[]
  onApprove: (real: string) => void
}

export function InstructionList({ root, files, onApprove }: InstructionListProps): ReactNode {
  const { t } = useTranslation()
  return (
    <section aria-label={t('instructions.title')}>
      <header>
        <h3>{t('instructions.title')}</h3>
        <p className="small-print muted">{t(files.length > 0 ? 'instructions.hint' : 'instructions.none')}</p>
      </header>
      {files.length > 0 && (
        <ul className="memory-list">
          {files.map(({ file, real, scope, waitsFor, problem }, index) => (
            <li key={index}>
              <div>
                {/* An approval is for where a link leads, so that is what is shown. */}
                <ExactText text={relativeTo(root, problem === 'outside' ? real : file)} />
                {problem && <p className="small-print needs-you">{t(`instructions.problem.${problem}`)}</p>}
                {waitsFor && (
                  <p className="small-print muted">
                    {t('instructions.waits', { globs: waitsFor.join(', ') })}
                  </p>
                )}
              </div>
              {problem === 'outside' ? (
                <Button aria-description={real} onClick={(event) => event.detail <= 1 && onApprove(real)}>
                  {t('instructions.approve')}
                </Button>
              ) : (
                <span className="small-print muted">{t(`instructions.scope.${scope}`)}</span>
              )}
            </li>
          ))}
        </ul>
      )}
    </section>
  )
}
