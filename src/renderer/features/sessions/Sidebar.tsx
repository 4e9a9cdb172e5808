import './sidebar.css'
import { Plus } from 'lucide-react'
import type { KeyboardEvent, ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { shortcutLabel } from '../../state/app-state'
import { useBranches } from '../../state/projects'
import { newSession, useProjectSessions } from '../../state/sessions'
import { Button } from '../../ui/Button'
import { SessionRow } from './SessionRow'

function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return
  const rows = [...event.currentTarget.querySelectorAll('a')]
  const index = rows.findIndex((row) => row === event.target)
  if (index < 0) return
  event.preventDefault()
  rows[index + (event.key === 'ArrowUp' ? -1 : 1)]?.focus()
}

export function Sidebar({ project }: { project: Project }): ReactNode {
  const { t } = useTranslation()
  const sessions = useProjectSessions(project.root)
  const branch = useBranches((branches) => branches[project.root])
  return (
    <nav className="sidebar" aria-label={t('sessions.title')}>
      <Button
        className="sidebar-new"
        icon={Plus}
        hint={shortcutLabel('N')}
        onClick={() => newSession(project.root)}
      >
        {t('sessions.new')}
      </Button>
      <div className="sidebar-groups">
        <h2 className="sidebar-group">
          <code className="truncate">{branch ?? project.name}</code>{' '}
          <span>{t('sessions.projectFolder')}</span>
        </h2>
        <ul onKeyDown={moveFocus}>
          {sessions.map((summary) => (
            <SessionRow key={summary.id} summary={summary} current={summary.id === project.sessionId} />
          ))}
        </ul>
      </div>
    </nav>
  )
}
