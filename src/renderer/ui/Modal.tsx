import './modal.css'
import { X } from 'lucide-react'
import { Dialog } from 'radix-ui'
import { createContext, type ReactNode, use, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { Button, IconButton } from './Button'

/** Moves the focus when a dialog closes and the control that opened it is gone. */
export const FocusFallback = createContext<() => void>(() => undefined)

interface ModalProps {
  title: string
  /** No heading or padding: the content fills the box, near the top of the window. */
  bare?: boolean
  onClose: () => void
  children: ReactNode
}

/** It closes without a question, because forms keep their drafts. */
export function Modal({ title, bare = false, onClose, children }: ModalProps): ReactNode {
  const { t } = useTranslation()
  const moveFocus = use(FocusFallback)
  const [opener] = useState(document.activeElement)

  function ignoreToasts(event: Event): void {
    if (event.target instanceof Element && event.target.closest('.notice')) event.preventDefault()
  }

  function restoreFocus(event: Event): void {
    event.preventDefault()
    // Whatever the dialog led to may have taken the focus already.
    if (document.activeElement !== document.body) return
    if (opener instanceof HTMLElement && opener.isConnected && opener !== document.body) opener.focus()
    else moveFocus()
  }

  return (
    <Dialog.Root open onOpenChange={() => onClose()}>
      <Dialog.Portal>
        <Dialog.Overlay className="modal-backdrop" />
        <Dialog.Content
          className={bare ? 'modal modal-bare' : 'modal'}
          aria-describedby={undefined}
          onInteractOutside={ignoreToasts}
          onCloseAutoFocus={restoreFocus}
        >
          <Dialog.Title className={bare ? 'visually-hidden' : 'modal-title'}>{title}</Dialog.Title>
          {children}
          {!bare && (
            <IconButton
              className="modal-close"
              icon={X}
              label={t('common.close')}
              onClick={() => onClose()}
            />
          )}
        </Dialog.Content>
      </Dialog.Portal>
    </Dialog.Root>
  )
}

interface ConfirmationProps {
  title: string
  /** The name of the button that goes ahead. */
  action: string
  onConfirm: () => void
  /** Called after either answer. */
  onClose: () => void
  children?: ReactNode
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
