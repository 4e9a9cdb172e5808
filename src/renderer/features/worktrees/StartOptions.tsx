import './start.css'
import '../../ui/menu.css'
import { ChevronDown, Plus, X } from 'lucide-react'
import { DropdownMenu, Popover } from 'radix-ui'
import { type ReactNode, useEffect, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { MAX_TRIED, type StartChoices, type Worktree, type WorktreeList } from '#contract/worktrees'
import { type SessionRef, useSessions } from '../../state/session/sessions'
import { focusComposer, openOverlay } from '../../state/core/view'
import {
  changePlan,
  moveDraftTo,
  planStart,
  type StartPlan,
  useStartPlan,
} from '../../state/worktrees/worktree-start'
import { loadWorktrees, useWorktree, useWorktreeList } from '../../state/worktrees/worktrees'
import { useBranches } from '../../state/core/projects'
import { setFavourite, useModelLists } from '../../state/core/providers'
import { useDiskQuery } from '../../state/review/disk'
import { useSessionModel } from '../../state/session/model'
import { Button, IconButton } from '../../ui/Button'
import { Menu } from '../../ui/Menu'
import { Segments } from '../../ui/Segments'
import { TextInput } from '../../ui/Form'
import { Loaded } from '../../ui/Loaded'
import { formatModel } from '../../ui/format'
import { ModelList } from '../../ui/ModelList'
import { PickList } from '../../ui/PickList'

interface PickerProps {
  label: string
  value: string
  /** The list, which is mounted only while it is open. */
  children: (close: () => void) => ReactNode
}

function Picker({ label, value, children }: PickerProps): ReactNode {
  const [open, setOpen] = useState(false)
  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger asChild>
        <Button className="start-picker" aria-label={`${label}: ${value}`}>
          <code className="truncate">{value}</code>
          <ChevronDown size={13} aria-hidden />
        </Button>
      </Popover.Trigger>
      <Popover.Portal>
        <Popover.Content
          className="menu start-menu"
          aria-label={label}
          side="top"
          align="start"
          sideOffset={6}
        >
          {children(() => setOpen(false))}
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  )
}

interface FieldsProps {
  session: SessionRef
  plan: StartPlan
}

function Models({ session: { sessionId }, plan: { models } }: FieldsProps): ReactNode {
  const { t } = useTranslation()
  const own = useSessionModel().ref
  const providers = useModelLists()
  const set = (next: StartPlan['models']): void => changePlan(sessionId, { models: next })
  return (
    <div className="start-models">
      {models.map((model, index) => (
        <span key={index}>
          <Picker label={t('start.model', { number: index + 1 })} value={formatModel(model ?? own)}>
            {(close) => (
              <ModelList
                {...providers}
                onFavourite={setFavourite}
                current={model ?? own}
                onPick={(picked) => {
                  set(models.with(index, picked))
                  close()
                }}
              />
            )}
          </Picker>
          {models.length > 2 && (
            <IconButton
              icon={X}
              label={t('start.fewer', { number: index + 1 })}
              onClick={() => set(models.toSpliced(index, 1))}
            />
          )}
        </span>
      ))}
      {models.length < MAX_TRIED && (
        <IconButton icon={Plus} label={t('start.more')} onClick={() => set([...models, null])} />
      )}
    </div>
  )
}

function Fields({ session, plan, choices }: FieldsProps & { choices: StartChoices }): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const { root, sessionId } = session
  const { refs, uncommitted, included, hasSubmodules } = choices
  const head = useBranches((branches) => branches[root]) ?? 'HEAD'
  const change = (part: Partial<StartPlan>): void => changePlan(sessionId, part)

  // A suggested command is added to the plan only here, where the user can see it.
  const isUnfilled = plan.setup === undefined
  useEffect(() => {
    if (isUnfilled) changePlan(sessionId, { setup: choices.setup, submodules: hasSubmodules })
  }, [isUnfilled, sessionId, choices.setup, hasSubmodules])

  return (
    <div className="start-fields">
      {plan.models.length > 1 && (
        <>
          <span>{t('start.models')}</span>
          <Models session={session} plan={plan} />
        </>
      )}
      <span>{t('start.from')}</span>
      <div className="start-from">
        <Picker label={t('start.from')} value={plan.from ?? head}>
          {(close) => (
            <PickList
              label={t('start.searchRefs')}
              current={plan.from ?? head}
              names={[head, ...refs]}
              onPick={(ref) => {
                change({ from: ref === head ? undefined : ref })
                close()
              }}
            />
          )}
        </Picker>
        {uncommitted > 0 && (
          <label>
            <input
              type="checkbox"
              checked={plan.takeChanges ?? false}
              onChange={({ target }) => change({ takeChanges: target.checked })}
            />
            {t('start.take', { count: uncommitted })}
          </label>
        )}
        {hasSubmodules && (
          <label>
            <input
              type="checkbox"
              checked={plan.submodules ?? false}
              onChange={({ target }) => change({ submodules: target.checked })}
            />
            {t('setup.submodules')}
          </label>
        )}
      </div>
      <label htmlFor={`${id}-branch`}>{t('remote.name')}</label>
      <TextInput
        id={`${id}-branch`}
        className="input setup-command"
        maxLength={200}
        placeholder={t('remote.namedForYou')}
        value={plan.branch ?? ''}
        onChange={(typed) => change({ branch: typed })}
        onKeyDown={(event) => event.key === 'Enter' && focusComposer()}
      />
      <label htmlFor={id}>{t('setup.command')}</label>
      <TextInput
        id={id}
        className="input setup-command"
        placeholder={t('start.noSetup')}
        value={plan.setup ?? choices.setup}
        onChange={(typed) => change({ setup: typed })}
        onKeyDown={(event) => event.key === 'Enter' && focusComposer()}
      />
      <p className="start-note" title={included.join('\n')}>
        {uncommitted > 0 && `${t(plan.takeChanges ? 'start.copiedChanges' : 'start.leftBehind')} `}
        {included.length > 0 ? t('start.included', { files: included.join(', ') }) : t('start.noneIncluded')}
      </p>
    </div>
  )
}

function NewWorktreeFields({ session, plan }: FieldsProps): ReactNode {
  const { reply } = useDiskQuery('worktree.choices', { root: session.root })
  return (
    <Loaded reply={reply}>{(choices) => <Fields session={session} plan={plan} choices={choices} />}</Loaded>
  )
}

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
  const plan = useStartPlan(sessionId)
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
