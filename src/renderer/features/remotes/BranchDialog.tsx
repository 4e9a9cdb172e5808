import './remotes.css'
import { ArrowDown, ArrowUp, CircleCheck, GitBranch, Pencil, RefreshCw, Sparkles } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import { fenced } from '#contract/fenced'
import type { RemoteStatus, SyncAction } from '#contract/remotes'
import type { Reply } from '../../state/core/bridge'
import { defineDrafts, useDraft, useDraftValue } from '../../state/core/drafts'
import { useChanger } from '../../state/core/query'
import { closeOverlay } from '../../state/core/view'
import { sendToWorktreeAgent } from '../../state/worktrees/merging'
import {
  forgetSync,
  hasSucceeded,
  startSync,
  stopSync,
  useRemoteStatus,
  useSync,
  useWatchRemote,
} from '../../state/worktrees/remotes'
import { Button, IconButton } from '../../ui/Button'
import { Form, TextInput } from '../../ui/Form'
import { withSpace } from '../../ui/format'
import { Loading, Progress } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Output } from '../../ui/Output'
import { InlineRefusal } from '../../ui/RefusalText'
import { PullRequestSection } from './PullRequestSection'

/** By root. */
const branchNames = defineDrafts('branch-name', z.string())

interface BranchProps {
  root: string
  status: RemoteStatus
}

function BranchName({ root, status: { branch, isPublished, remote } }: BranchProps): ReactNode {
  const { t } = useTranslation()
  const draft = useDraft(branchNames, root, branch ?? '')
  const [isOpen, setOpen] = useState(useDraftValue(branchNames, root) !== undefined)
  const { change, refusal, isBusy } = useChanger()
  const name = draft.value.trim()

  async function rename(): Promise<void> {
    if (!(await change('remote.renameBranch', { root, name })).ok) return
    draft.discard()
    forgetSync(root)
    setOpen(false)
  }

  if (!isOpen || !branch) {
    return (
      <div className="branch-name">
        <GitBranch className="muted" size={15} aria-hidden />
        <code className="truncate">{branch ?? t('remote.detached')}</code>
        {branch && <IconButton icon={Pencil} label={t('remote.rename')} onClick={() => setOpen(true)} />}
      </div>
    )
  }
  return (
    <>
      <Form className="branch-name" onSubmit={rename}>
        <TextInput
          aria-label={t('remote.name')}
          autoFocus
          maxLength={200}
          value={draft.value}
          onChange={draft.set}
        />
        <Button onClick={() => setOpen(false)}>{t('common.cancel')}</Button>
        <Button type="submit" variant="primary" disabled={!name || name === branch || isBusy}>
          {t('sessions.rename')}
        </Button>
      </Form>
      {isPublished && <p className="muted small-print">{t('remote.renamesLocally', { remote })}</p>}
      <InlineRefusal refusal={refusal} />
    </>
  )
}

function Relation({ status }: { status: RemoteStatus }): ReactNode {
  const { t } = useTranslation()
  const { branch, remote, upstream, isPublished, ahead, behind } = status
  if (!remote || !branch)
    return <p className="muted">{t(remote ? 'remote.outcome.no-branch' : 'remote.outcome.no-remote')}</p>
  const counts = [
    behind > 0 && t('remote.behind', { count: behind }),
    ahead > 0 && t('remote.ahead', { count: ahead }),
  ]
  const parts = [
    upstream &&
      t('remote.follows', {
        upstream,
        counts: counts.filter(Boolean).join(t('remote.comma')) || t('remote.level'),
      }),
    !isPublished && t('remote.unpublished', { remote }),
  ]
  return <p className="muted">{parts.filter(Boolean).join(' · ')}</p>
}

/** How the latest fetch, pull or push ended, and the buttons for the next step. */
function Outcome({ root, status, ended }: BranchProps & { ended: Reply<'remote.sync'> }): ReactNode {
  const { t } = useTranslation()
  if (!ended.ok) return <InlineRefusal refusal={ended} />
  const { kind, output, files, hasUncommitted } = ended.value
  const text = t(`remote.outcome.${kind}`, { ...status })
  if (kind === 'no-remote' || kind === 'no-branch') return null
  if (hasSucceeded(ended)) {
    return (
      <p className="branch-done" role="status">
        {kind !== 'stopped' && <CircleCheck className="good" size={15} aria-hidden />}
        {withSpace(text)}
        {hasUncommitted && t('remote.leftUncommitted')}
      </p>
    )
  }
  const retry = (action: SyncAction, label: string): ReactNode => (
    <Button onClick={() => void startSync(root, action)}>{label}</Button>
  )
  const ask = (message: string): ReactNode => (
    <Button icon={Sparkles} onClick={() => void sendToWorktreeAgent(root, message)}>
      {t('remote.askAgent')}
    </Button>
  )
  const steps: Partial<Record<typeof kind, ReactNode>> = {
    diverged: (
      <>
        {retry('merge', t('remote.merge'))}
        {retry('rebase', t('remote.rebase'))}
      </>
    ),
    uncommitted: retry('merge', t('remote.merge')),
    conflicts: ask(t('remote.handOver.conflicts', { ...status })),
    'hook-refused': ask(`${t('remote.handOver.hook')}\n\n${fenced('terminal', output ?? '')}`),
  }
  return (
    <div className="branch-outcome">
      <p role="alert">{text}</p>
      {(files || output) && <Output tail={!files} text={files?.join('\n') ?? output ?? ''} />}
      {steps[kind] && <div className="actions">{steps[kind]}</div>}
    </div>
  )
}

function Syncing({ root, status }: BranchProps): ReactNode {
  const { t } = useTranslation()
  const sync = useSync(root)
  const { branch, remote, isPublished, ahead, behind } = status
  // After a reload, only the engine knows that it still runs.
  const running = sync ? !sync.ended && sync.action : status.running
  const hasDiverged = sync?.ended?.ok && sync.ended.value.kind === 'diverged'
  const next = behind > 0 ? !hasDiverged && 'pull' : (ahead > 0 || !isPublished) && 'push'
  const button = (action: SyncAction, icon: typeof ArrowUp, label: string): ReactNode => (
    <Button
      icon={icon}
      variant={action === next ? 'primary' : 'default'}
      disabled={action !== 'fetch' && !branch}
      aria-disabled={Boolean(running)}
      onClick={() => running || void startSync(root, action)}
    >
      {label}
    </Button>
  )
  return (
    <>
      {remote && (
        <div className="actions">
          {button('fetch', RefreshCw, t('remote.fetch'))}
          {button('pull', ArrowDown, t('remote.pull'))}
          {button('push', ArrowUp, t(isPublished ? 'remote.push' : 'remote.publish'))}
        </div>
      )}
      {running && (
        <div className="branch-running">
          <Progress text={t(`remote.running.${running}`)} />
          <Button onClick={() => stopSync(root)}>{t('commit.stop')}</Button>
        </div>
      )}
      {running && sync?.output && <Output tail text={sync.output} />}
      {sync?.ended && <Outcome root={root} status={status} ended={sync.ended} />}
    </>
  )
}

export function BranchDialog({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  useWatchRemote(root)
  const status = useRemoteStatus(root)
  const sync = useSync(root)
  useEffect(() => () => forgetSync(root), [root])
  return (
    <Modal title={t('remote.title')} onClose={closeOverlay}>
      {status === undefined && <Loading />}
      {status === null && <p className="muted">{t('remote.unreadable')}</p>}
      {status && (
        <div className="branch">
          <BranchName root={root} status={status} />
          <Relation status={status} />
          <Syncing root={root} status={status} />
        </div>
      )}
      {status?.branch && status.remote && (
        <PullRequestSection
          key={status.branch}
          root={root}
          hasPushed={sync?.action === 'push' && sync.ended !== null}
        />
      )}
    </Modal>
  )
}
