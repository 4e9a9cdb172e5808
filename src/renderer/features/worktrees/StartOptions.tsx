import './start.css'
import { ChevronDown } from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Worktree, WorktreeList } from '#contract/worktrees'
import { type SessionRef, useSessions } from '../../state/session/sessions'
import { focusComposer, openOverlay } from '../../state/core/view'
import { changePlan, moveDraftTo, planStart, useStartPlans } from '../../state/worktrees/worktree-start'
import { loadWorktrees, useWorktree, useWorktreeList } from '../../state/worktrees/worktrees'
import { Button } from '../../ui/Button'
import { Menu } from '../../ui/Menu'
import { Segments } from '../../ui/Segments'
import { NewWorktreeFields } from './NewWorktreeFields'

function Existing({ session, others }: { session: SessionRef; others: Worktree[] }): ReactNode {
  const { t } = useTranslation()
  return (
    <Menu
      trigger={
        <Button variant="quiet" className="start-existing">
          {t('start.existing')}
          <ChevronDown size={13} aria-hidden />
        </Button>
      }
      className="menu menu-list start-menu"
      side="top"
      sideOffset={6}
    >
      {others.map(({ root, name, kind, branch }) => (
        <DropdownMenu.Item key={root} className="menu-item" onSelect={() => void moveDraftTo(root, session)}>
          {kind === 'main' ? t('start.project') : <code className="truncate">{name}</code>}{' '}
          {kind !== 'made' && <span className="menu-aside truncate">{branch}</span>}
        </DropdownMenu.Item>
      ))}
    </Menu>
  )
}

interface UnavailableProps {
  session: SessionRef
  why: NonNullable<WorktreeList['unavailable']>
}

function Unavailable({ session: { root, sessionId }, why }: UnavailableProps): ReactNode {
  const { t } = useTranslation()
  return (
    <div className="start-unavailable" role="status">
      <p>{t(`start.unavailable.${why}`)}</p>
      <div className="actions">
        {why === 'no-git' ? (
          <Button onClick={() => void loadWorktrees(root)}>{t('common.retry')}</Button>
        ) : (
          <Button onClick={() => openOverlay({ kind: 'first-commit', root })}>{t('firstCommit.open')}</Button>
        )}
        <Button
          onClick={() => {
            planStart(sessionId, undefined)
            focusComposer()
          }}
        >
          {t('start.inPlace')}
        </Button>
      </div>
    </div>
  )
}

/** Where an empty session's task will run. */
export function StartOptions({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { root, sessionId } = session
  const list = useWorktreeList(root)
  const here = useWorktree(root)
  const plan = useStartPlans((plans) => plans[sessionId])
  const isEmpty = useSessions(
    ({ byId }) => byId[sessionId]?.title === '' && byId[sessionId].status === 'idle',
  )
  const isMaking = useSessions(({ making }) => making[sessionId] === true)
  // A plan stays visible for as long as it decides where a message goes.
  if (!list || !here || isMaking || (!isEmpty && !plan)) return null
  const others = list.worktrees.filter((worktree) => worktree.root !== root && !worktree.isMissing)

  function choose(place: 'here' | 'new' | 'several'): void {
    if (place === 'here') planStart(sessionId, undefined)
    else changePlan(sessionId, { models: place === 'new' ? [null] : [null, null] })
  }

  return (
    <section className="start" aria-label={t('start.title')}>
      <div
        className="start-places"
        onClick={({ detail, target }) => {
          // After a click the task is typed next. Arrow keys go on choosing.
          if (detail > 0 && target instanceof Element && target.role === 'radio') focusComposer()
        }}
      >
        <Segments
          small
          label={t('start.runIn')}
          value={!plan ? 'here' : plan.models.length > 1 ? 'several' : 'new'}
          options={[
            ['here', t(here.kind === 'main' ? 'start.project' : 'start.thisWorktree')],
            ['new', t('worktrees.new')],
            ['several', t('start.several')],
          ]}
          onChange={choose}
        />
        {others.length > 0 && <Existing session={session} others={others} />}
      </div>
      {plan && list.unavailable && <Unavailable session={session} why={list.unavailable} />}
      {plan && !list.unavailable && <NewWorktreeFields session={session} plan={plan} />}
    </section>
  )
}
