import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Refused } from '../../state/core/bridge'
import { useDiskQuery } from '../../state/review/disk'
import { closeOverlay } from '../../state/core/view'
import { makeFirstCommit } from '../../state/worktrees/worktree-start'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded, Progress } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { PathList } from './PathList'

export function FirstCommitDialog({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const { reply: preview } = useDiskQuery('worktree.previewFirstCommit', { root })
  const [isBusy, setBusy] = useState(false)
  const [refusal, setRefusal] = useState<Refused>()

  async function commit(): Promise<void> {
    setBusy(true)
    const reply = await makeFirstCommit(root)
    setBusy(false)
    if (reply.ok) closeOverlay()
    else setRefusal(reply)
  }

  return (
    <Modal title={t('firstCommit.title')} onClose={closeOverlay}>
      <Loaded reply={preview}>
        {({ files, count }) => (
          <>
            <p className="muted">{count > 0 ? t('firstCommit.holds', { count }) : t('firstCommit.empty')}</p>
            {count > 0 && <PathList paths={files} count={count} />}
          </>
        )}
      </Loaded>
      <InlineRefusal refusal={refusal} />
      <div className="actions actions-end dialog-buttons">
        {isBusy && <Progress text={t('firstCommit.working')} />}
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        <Button variant="primary" disabled={isBusy || !preview?.ok} onClick={() => void commit()}>
          {t('firstCommit.confirm')}
        </Button>
      </div>
    </Modal>
  )
}
