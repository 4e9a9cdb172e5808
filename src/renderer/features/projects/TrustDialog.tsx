import './trust-dialog.css'
import { ShieldQuestion } from 'lucide-react'
import { type ReactNode, useEffect, useId, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { closeProject, trustProject } from '../../state/projects'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'

/** Covers only its own tab, so other projects stay within reach. */
export function TrustDialog({ project }: { project: Project }): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const dialog = useRef<HTMLDivElement>(null)
  // Not the button: an Enter left over from opening the folder must not grant trust.
  useEffect(() => dialog.current?.focus(), [])

  return (
    <main className="project-screen">
      <div
        ref={dialog}
        className="trust"
        role="dialog"
        tabIndex={-1}
        aria-labelledby={`${id}-title`}
        aria-describedby={`${id}-body`}
      >
        <h1 id={`${id}-title`}>
          <ShieldQuestion className="needs-you" size={20} aria-hidden />
          {t('trust.title')}
        </h1>
        <p className="trust-path">
          <ExactText text={project.root} />
        </p>
        <p id={`${id}-body`}>{t('trust.meaning')}</p>
        <p className="muted">{t('trust.advice')}</p>
        <div className="actions actions-end">
          <Button onClick={() => closeProject(project.root)}>{t('trust.decline')}</Button>
          <Button variant="primary" onClick={() => trustProject(project.root)}>
            {t('trust.accept')}
          </Button>
        </div>
      </div>
    </main>
  )
}
