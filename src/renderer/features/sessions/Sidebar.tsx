import './sidebar.css'
import { GitBranchPlus, Plus } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import type { Worktree } from '#contract/worktrees'
import { newWorktree } from '../../state/core/actions'
import { shortcutLabel } from '../../state/core/app-state'
import { useProjectSessions } from '../../state/session/sessions'
import { newSessionIn } from '../../state/worktrees/worktree-start'
import { useRoots, useWorktreeList } from '../../state/worktrees/worktrees'
import { Button, IconButton } from '../../ui/Button'
import { Archived } from './Archived'
import { WorktreeGroup } from './WorktreeGroup'

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return
  const rows = [...event.currentTarget.querySelectorAll('a')]
  const index = rows.findIndex((row) => row === event.target)
  if (index < 0) return
  event.preventDefault()
  rows[index + (event.key === 'ArrowUp' ? -1 : 1)]?.focus()
}

/** Stands for the tab's own folder until git has been asked. */
function unlisted({ root, name, origin }: Project): Worktree {
  const blank = { branch: null, base: null, ports: null, setup: null, trial: null }
  return {
    ...blank,
    root,
    name,
    kind: root === origin ? 'main' : 'other',
    isMissing: false,
    hasEmptySubmodules: false,
  }
}

export function Sidebar({ project }: { project: Project }): ReactNode {
  const { t } = useTranslation()
  const sessions = useProjectSessions(project)
  const roots = useRoots(project)
  const list = useWorktreeList(project.root)
  const groups = useRef<HTMLDivElement>(null)
  const worktrees = roots.map((root) => list?.worktrees.find((one) => one.root === root) ?? unlisted(project))

  useEffect(() => {
    if (project.sessionId)
      groups.current?.querySelector('[aria-current]')?.scrollIntoView({ block: 'nearest' })
  }, [project.sessionId])

  return (
    <nav className="sidebar" aria-label={t('sessions.title')}>
      <div className="sidebar-actions">
        <Button
          className="sidebar-new"
          icon={Plus}
          hint={shortcutLabel('N')}
          onClick={() => void newSessionIn(project.root)}
        >
          {t('sessions.new')}
        </Button>
        <IconButton
          icon={GitBranchPlus}
          label={t('worktrees.new')}
          title={`${t('worktrees.new')} (${shortcutLabel('Shift N')})`}
          onClick={newWorktree}
        />
      </div>
      <div ref={groups} className="sidebar-groups" onKeyDown={moveFocus}>
        {worktrees.map((worktree) => (
          <WorktreeGroup
            key={worktree.root}
            worktree={worktree}
            sessions={sessions.filter(({ root }) => root === worktree.root)}
            current={project.sessionId}
            isAlone={worktrees.length === 1}
          />
        ))}
      </div>
      {list && project.root === project.origin && <Archived list={list} />}
    </nav>
  )
}
