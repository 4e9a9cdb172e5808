import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { closeProject } from '../../state/core/projects'
import { closeOverlay } from '../../state/core/view'
import { Confirmation } from '../../ui/Modal'

export function CloseProjectDialog({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <Confirmation
      title={t('projects.close')}
      action={t('projects.close')}
      onConfirm={() => closeProject(root)}
      onClose={closeOverlay}
    >
      <p className="muted">{t('projects.closeBody')}</p>
    </Confirmation>
  )
}
