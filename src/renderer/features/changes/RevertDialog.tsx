import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { focusComposer } from '../../state/core/view'
import { Confirmation } from '../../ui/Confirmation'

/** A hunk revert that waits for the user's word. */
export interface RevertQuestion {
  kind: 'lines' | 'file' | 'unsaved'
  lines: number
  confirm: () => void
}

interface RevertDialogProps {
  path: string
  question: RevertQuestion
  onClose: () => void
}

export function RevertDialog({ path, question, onClose }: RevertDialogProps): ReactNode {
  const { t } = useTranslation()
  const { kind, lines, confirm } = question
  return (
    <Confirmation
      title={t(kind === 'file' ? 'changes.confirm.deleteTitle' : 'changes.confirm.revertTitle')}
      action={t(kind === 'file' ? 'changes.deleteFile' : 'changes.revertHunk')}
      onConfirm={confirm}
      onClose={onClose}
      onFocusLost={focusComposer}
    >
      <p className="revert-question">{t(`changes.confirm.${kind}`, { path, count: lines })}</p>
      <p className="muted">{t(kind === 'unsaved' ? 'changes.confirm.notWritten' : 'changes.confirm.redo')}</p>
    </Confirmation>
  )
}
