import '../../ui/menu.css'
import {
  AppWindow,
  Archive,
  Columns3,
  Copy,
  Ellipsis,
  FolderSync,
  GitMerge,
  type LucideIcon,
  Plus,
  X,
} from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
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
import { Size } from '../../ui/Size'

function Item({
  icon: Icon,
  label,
  run,
}: {
  icon: LucideIcon
  label: string
  run: () => unknown
}): ReactNode {
  return (
    <DropdownMenu.Item className="menu-item" onSelect={run}>
      <Icon size={14} aria-hidden />
      {label}
    </DropdownMenu.Item>
  )
}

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
        <Item icon={FolderSync} label={t('worktrees.recreate')} run={() => recreateWorktree(root)} />
        <Item icon={X} label={t('worktrees.forget')} run={() => forgetWorktree(root)} />
      </>
    )
  }
  return (
    <>
      <Item icon={Plus} label={t('worktrees.newSession')} run={() => newSessionIn(root)} />
      {!isOnScreen && <Item icon={AppWindow} label={t('worktrees.openTab')} run={() => openInTab(root)} />}
      <Item icon={Copy} label={t('worktrees.copyPath')} run={() => copyText(root)} />
      {hasRivals && <Item icon={Columns3} label={t('compare.title')} run={() => openComparison(root)} />}
      {kind !== 'main' && <Item icon={GitMerge} label={t('merge.button')} run={() => openMerge(root)} />}
      {kind !== 'main' && <Item icon={Archive} label={t('archive.open')} run={() => askToArchive(root)} />}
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
    <DropdownMenu.Root open={open} onOpenChange={onOpenChange} modal={false}>
      <DropdownMenu.Trigger asChild>
        <IconButton icon={Ellipsis} label={t('worktrees.actions', { name })} />
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          className="menu worktree-menu"
          align="start"
          sideOffset={4}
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
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  )
}
