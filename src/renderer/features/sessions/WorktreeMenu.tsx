import { AppWindow, Archive, Columns3, Copy, Ellipsis, FolderSync, GitMerge, Plus, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Worktree } from '#contract/worktrees'
import { copyText, useApp } from '../../state/core/app-state'
import { forgetWorktree, recreateWorktree } from '../../state/worktrees/archives'
import { openMerge } from '../../state/worktrees/merging'
import { useQuery } from '../../state/core/query'
import { openInTab } from '../../state/session/sessions'
import { useView } from '../../state/core/view'
import { newSessionIn } from '../../state/worktrees/worktree-start'
import { askToArchive, openComparison, useTrialWorktrees } from '../../state/worktrees/worktrees'
import { IconButton } from '../../ui/Button'
import { Menu, MenuItem } from '../../ui/Menu'
import { Size } from '../../ui/Size'

function DiskUse({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('worktree.diskUse', { root })
  const bytes = reply?.ok ? reply.value[root] : undefined
  if (reply && bytes === undefined) return null
  return (
    <p>
      {t('worktrees.diskUse')} {bytes === undefined ? '…' : <Size bytes={bytes} />}
    </p>
  )
}

function Items({ worktree: { root, kind, isMissing } }: { worktree: Worktree }): ReactNode {
  const { t } = useTranslation()
  const isOnScreen = useApp((state) => state.activeRoot === root)
  const hasRivals = useTrialWorktrees(root).length > 0
  if (isMissing) {
    return (
      <>
        <MenuItem icon={FolderSync} label={t('worktrees.recreate')} run={() => recreateWorktree(root)} />
        <MenuItem icon={X} label={t('worktrees.forget')} run={() => forgetWorktree(root)} />
      </>
    )
  }
  return (
    <>
      <MenuItem icon={Plus} label={t('worktrees.newSession')} run={() => newSessionIn(root)} />
      {!isOnScreen && (
        <MenuItem icon={AppWindow} label={t('worktrees.openTab')} run={() => openInTab(root)} />
      )}
      <MenuItem icon={Copy} label={t('worktrees.copyPath')} run={() => copyText(root)} />
      {hasRivals && <MenuItem icon={Columns3} label={t('compare.title')} run={() => openComparison(root)} />}
      {kind !== 'main' && <MenuItem icon={GitMerge} label={t('merge.button')} run={() => openMerge(root)} />}
      {kind !== 'main' && (
        <MenuItem icon={Archive} label={t('archive.open')} run={() => askToArchive(root)} />
      )}
    </>
  )
}

interface WorktreeMenuProps {
  worktree: Worktree
  name: string
  open: boolean
  onOpenChange: (open: boolean) => void
}

export function WorktreeMenu({ worktree, name, open, onOpenChange }: WorktreeMenuProps): ReactNode {
  const { t } = useTranslation()
  const { root, kind, branch, ports, isMissing } = worktree
  return (
    <Menu
      trigger={<IconButton icon={Ellipsis} label={t('worktrees.actions', { name })} />}
      open={open}
      onOpenChange={onOpenChange}
      className="menu worktree-menu"
      collisionPadding={8}
      // The dialog or the message box that an item led to keeps the focus.
      onCloseAutoFocus={(event) =>
        (useView.getState().overlay || document.activeElement !== document.body) && event.preventDefault()
      }
    >
      <Items worktree={worktree} />
      <div className="menu-note">
        {kind !== 'main' && branch && <p>{t('worktrees.branch', { branch })}</p>}
        {ports && <p>{t('worktrees.ports', { port: ports[0], second: ports[1] })}</p>}
        {kind !== 'main' && !isMissing && <DiskUse root={root} />}
        <p>{root}</p>
      </div>
    </Menu>
  )
}
