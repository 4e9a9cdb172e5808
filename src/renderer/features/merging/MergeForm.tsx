import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Goal, MergePreview, Method } from '#contract/merging'
import { useUnsavedPaths } from '../../state/review/edits'
import { request } from '../../state/core/bridge'
import { setMergeDraft, useMergeDrafts, useTaskTitle } from '../../state/worktrees/merging'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { TextInput } from '../../ui/Form'
import { Segments } from '../../ui/Segments'
import type { Attempts } from './attempts'
import { LeftOut, Obstacles, PreviewLists, SubmoduleNotes, Warning } from './Preview'
import { Outcome, Submit } from './Outcome'
import { PullRequestForm } from './PullRequestForm'

export type Action = Goal | 'request'

interface MergeFormProps {
  root: string
  preview: MergePreview
  attempts: Attempts
  action: Action
  onAction: (action: Action) => void
}

const METHODS: Record<Goal, Method[]> = { land: ['merge', 'squash', 'rebase'], update: ['merge', 'rebase'] }

export function MergeForm({ root, preview, attempts, action, onAction }: MergeFormProps): ReactNode {
  const { t } = useTranslation()
  const { token, name, base, ahead, behind, uncommitted, conflicts } = preview
  const task = useTaskTitle(root)
  const unsaved = useUnsavedPaths(root)
  const draft = useMergeDrafts((drafts) => drafts[root])
  const suggested = (uncommitted.count > 0 ? task : ahead.items.at(-1)?.subject) ?? name
  const { check = preview.check, message = suggested } = draft ?? {}
  const goal = action === 'update' ? 'update' : 'land'
  const method = METHODS[goal].find((one) => one === draft?.method) ?? 'merge'
  const isRequest = action === 'request'
  const obstacles = isRequest
    ? preview.obstacles.update.filter(({ kind }) => kind !== 'overwrite')
    : preview.obstacles[goal]
  const hasWork = goal === 'land' ? ahead.count + uncommitted.count > 0 : behind.count > 0
  const needsMessage = uncommitted.count > 0 || (action === 'land' && method === 'squash')
  const sent = needsMessage ? message : name
  const originals = action === 'land' ? preview.originals : null
  const [replacesOriginals, setReplacesOriginals] = useState(false)
  const notes = preview.submodules.filter(({ kind }) => goal === 'land' || kind === 'out-of-step')
  const isReady = obstacles.length === 0 && (!originals || replacesOriginals) && sent.trim() !== ''

  function run(): void {
    const input = { root, token, goal, method, message: sent } as const
    attempts.make(request('merge.run', goal === 'land' ? { ...input, check, replacesOriginals } : input))
  }

  const actions = (
    <fieldset className="merge-tabs" disabled={attempts.isBusy}>
      <Segments
        label={t('merge.action')}
        value={action}
        options={[
          ['land', t('merge.actions.land', { base })],
          ['update', t('merge.actions.update', { base })],
          ['request', t('merge.actions.request')],
        ]}
        onChange={(chosen) => {
          attempts.forget()
          onAction(chosen)
        }}
      />
      <span className="muted small-print figures">
        {t('merge.aheadAndBehind', { ahead: ahead.count, behind: behind.count })}
      </span>
    </fieldset>
  )
  const leftOut = <LeftOut root={root} files={preview.leftOut} attempts={attempts} />
  if (!hasWork) {
    return (
      <>
        {actions}
        <Outcome ended={attempts.ended} base={base} />
        <p className="muted">
          {t(`merge.nothing.${goal === 'land' && notes.length > 0 ? 'outside' : goal}`, { name, base })}
        </p>
        {leftOut}
        <SubmoduleNotes notes={notes} />
        <div className="actions actions-end">
          <Button onClick={closeOverlay}>{t('common.done')}</Button>
        </div>
      </>
    )
  }

  return (
    <>
      {actions}
      <PreviewLists key={goal} preview={preview} goal={goal} />
      {leftOut}
      {conflicts.length > 0 && (
        <Warning text={t('merge.conflicts', { count: conflicts.length, base })} details={conflicts} />
      )}
      {unsaved.length > 0 && <Warning text={t('merge.unsaved')} details={unsaved} />}
      <SubmoduleNotes notes={notes} />
      <Obstacles obstacles={obstacles} />
      {originals && (
        <Warning text={t('merge.originals', { folder: originals.folder })} details={originals.files.items}>
          <label className="merge-consent">
            <input
              type="checkbox"
              checked={replacesOriginals}
              disabled={attempts.isBusy}
              onChange={(event) => setReplacesOriginals(event.target.checked)}
            />
            {t('merge.replaceOriginals', { count: originals.files.count })}
          </label>
        </Warning>
      )}
      <fieldset className="merge-fields" disabled={attempts.isBusy}>
        {!isRequest && (
          <div>
            <Segments
              label={t('merge.method')}
              value={method}
              options={METHODS[goal].map((one) => [one, t(`merge.methods.${one}`)])}
              onChange={(chosen) => setMergeDraft(root, { method: chosen })}
            />
            <p className="muted small-print">
              {t(`merge.methodHint.${method}`, { base })}{' '}
              {method === 'rebase' && preview.mayRebaseStop && t('merge.mayRebaseStop')}
            </p>
          </div>
        )}
        {needsMessage && (
          <label>
            {t('commit.message')}
            <textarea
              className="input"
              value={message}
              onChange={(event) => setMergeDraft(root, { message: event.target.value })}
            />
          </label>
        )}
        {action === 'land' && (
          <label>
            {t('merge.check')}
            <TextInput
              className="input merge-command"
              placeholder={t('merge.checkHint')}
              value={check}
              onChange={(typed) => setMergeDraft(root, { check: typed })}
            />
          </label>
        )}
      </fieldset>
      {isRequest ? (
        <PullRequestForm root={root} preview={preview} message={sent} isReady={isReady} attempts={attempts} />
      ) : (
        <Submit root={root} base={base} attempts={attempts}>
          <Button variant="primary" disabled={!isReady} onClick={run}>
            {conflicts.length > 0 ? t('merge.resolve') : t(`merge.confirm.${goal}`, { base })}
          </Button>
        </Submit>
      )}
    </>
  )
}
