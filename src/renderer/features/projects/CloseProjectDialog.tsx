import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { closeProject } from '../../state/projects'
import { closeOverlay, focusComposer } from '../../state/view'
import { Button } from '../../ui/Button'
import { Modal } from '../../ui/Modal'

export function CloseProjectDialog({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <Modal title={t('projects.close')} onClose={closeOverlay} onFocusLost={focusComposer}>
      <p className="muted">{t('projects.closeBody')}</p>
      <div className="actions actions-end">
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        <Button
          variant="danger"
          onClick={() => {
            closeProject(root)
            closeOverlay()
          }}
        >
          {t('projects.close')}
        </Button>
      </div>
    </Modal>
  )
}
