import './worktree-notes.css'
import { FolderX } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { forgetWorktree, recreateWorktree } from '../../state/worktrees/archives'
import { Button } from '../../ui/Button'
import { Placeholder } from '../../ui/Placeholder'

function WaysForward({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const [isBusy, setBusy] = useState(false)
  function run(work: (root: string) => Promise<void>): void {
    setBusy(true)
    void work(root).then(() => setBusy(false))
  }
  return (
    <div className="actions">
      <Button disabled={isBusy} onClick={() => run(recreateWorktree)}>
        {t('worktrees.recreate')}
      </Button>
      <Button disabled={isBusy} onClick={() => run(forgetWorktree)}>
        {t('worktrees.forget')}
      </Button>
    </div>
  )
}

/** Stands in for the message box, so the conversation can still be read. */
export function MissingWorktree({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <section className="missing-worktree" aria-label={t('worktrees.missingTitle')}>
      <strong>{t('worktrees.missingTitle')}</strong>
      <p>
        {t('worktrees.missingBody')} <code className="detail">{root}</code>
      </p>
      <WaysForward root={root} />
    </section>
  )
}

export function MissingWorktreeTab({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <Placeholder icon={FolderX} title={t('worktrees.missingTitle')}>
      <p>
        {t('worktrees.missingBody')} <code className="detail">{root}</code>
      </p>
      <WaysForward root={root} />
    </Placeholder>
  )
}
