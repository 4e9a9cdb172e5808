import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { Button } from './Button'
import { Modal } from './Modal'

interface ConfirmationProps {
  title: string
  /** The name of the button that goes ahead. */
  action: string
  onConfirm: () => void
  /** Called after either answer. */
  onClose: () => void
  onFocusLost: () => void
  children: ReactNode
}

/** Asks before something is lost. Cancel comes first, so it has the focus. */
export function Confirmation({ action, onConfirm, children, ...modal }: ConfirmationProps): ReactNode {
  const { t } = useTranslation()
  return (
    <Modal {...modal}>
      {children}
      <div className="actions actions-end">
        <Button onClick={modal.onClose}>{t('common.cancel')}</Button>
        <Button
          variant="danger"
          onClick={() => {
            onConfirm()
            modal.onClose()
          }}
        >
          {action}
        </Button>
      </div>
    </Modal>
  )
}
