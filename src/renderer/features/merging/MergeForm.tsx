import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { MergeGoal, MergePreview, Method } from '#contract/merging'
import { useUnsavedPaths } from '../../state/review/edits'
import { request } from '../../state/core/bridge'
import { setMergeDraft, useMergeDraft, useTaskTitle } from '../../state/worktrees/merging'
import { useFindings } from '../../state/worktrees/together'
import { closeOverlay, openOverlay } from '../../state/core/view'
import { useDiskQuery } from '../../state/review/disk'
import { Button } from '../../ui/Button'
import { TextInput } from '../../ui/Form'
import { Segments } from '../../ui/Segments'
import { Loaded } from '../../ui/Loaded'
import { withSpace } from '../../ui/format'
import { Output } from '../../ui/Output'
import type { Attempts } from './attempts'
import { FindingView, toFindingKey } from './Findings'
import { LeftOut, Obstacles, PreviewLists, SubmoduleNotes, Warning } from './Preview'
import { Outcome, Submit } from './Outcome'

interface PullRequestFormProps {
  root: string
  preview: MergePreview
  message: string
  isReady: boolean
  attempts: Attempts
}

function PullRequestForm({ root, preview, message, isReady, attempts }: PullRequestFormProps): ReactNode {
  const { t } = useTranslation()
  const { reply } = useDiskQuery('merge.draftPullRequest', { root })
  const written = useMergeDraft(root)
  const [omitsVerdict, setOmitsVerdict] = useState(false)
  const { token, base } = preview
  return (
    <Loaded reply={reply}>
      {(draft) => {
        if (draft.lacks) return <p className="needs-you">{t(`merge.lacks.${draft.lacks}`)}</p>
        const { title = draft.title || (message.split('\n')[0] ?? '').slice(0, 256), body = draft.body } =
          written
        return (
          <>
            <fieldset className="merge-fields" disabled={attempts.isBusy}>
              <label>
                {t('merge.requestTitle')}
                <input
                  className="input"
                  maxLength={256}
                  value={title}
                  onChange={(event) => setMergeDraft(root, { title: event.target.value })}
                />
              </label>
              <label>
                {t('merge.requestBody')}
                <textarea
                  className="input"
                  maxLength={20_000}
                  value={body}
                  onChange={(event) => setMergeDraft(root, { body: event.target.value })}
                />
              </label>
              {draft.verdict && (
                <div className="merge-checks">
                  <label className="merge-consent">
                    <input
                      type="checkbox"
                      checked={!omitsVerdict}
                      onChange={(event) => setOmitsVerdict(!event.target.checked)}
                    />
                    {t('merge.addVerdict')}
                  </label>
                  {!omitsVerdict && <Output text={draft.verdict} />}
                </div>
              )}
              <p className="muted small-print">{t('merge.pushes', { ...draft, base })}</p>
            </fieldset>
            <Submit root={root} base={base} attempts={attempts}>
              <Button
                variant="primary"
                disabled={!isReady || !title.trim()}
                onClick={() =>
                  attempts.make(
                    request('merge.openPullRequest', { root, token, message, title, body, omitsVerdict }),
                  )
                }
              >
                {t('merge.openRequest')}
              </Button>
            </Submit>
          </>
        )
      }}
    </Loaded>
  )
}

/** The project's checks, or in a project without any a command for merges alone. */
function CheckChoice({ root, preview }: { root: string; preview: MergePreview }): ReactNode {
  const { t } = useTranslation()
  const { check = preview.check, skipsChecks = false } = useMergeDraft(root)
  const choose = (): void =>
    openOverlay({ kind: 'checks', root, back: { kind: 'merge', root, goal: 'land' } })
  return (
    <div className="merge-checks">
      {preview.checks.length > 0 ? (
        <label className="merge-consent">
          <input
            type="checkbox"
            checked={!skipsChecks}
            onChange={(event) => setMergeDraft(root, { skipsChecks: !event.target.checked })}
          />
          {t('merge.runChecks')}
        </label>
      ) : (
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
      <p className="small-print">
        <code className="muted">{preview.checks.join(', ')}</code>
        <button type="button" className="text-button" onClick={choose}>
          {t('mergeAll.chooseChecks')}
        </button>
      </p>
    </div>
  )
}

export type Action = MergeGoal | 'request'

interface MergeFormProps {
  root: string
  preview: MergePreview
  attempts: Attempts
  action: Action
  onAction: (action: Action) => void
}

const METHODS: Record<MergeGoal, Method[]> = {
  land: ['merge', 'squash', 'rebase'],
  update: ['merge', 'rebase'],
}

export function MergeForm({ root, preview, attempts, action, onAction }: MergeFormProps): ReactNode {
  const { t } = useTranslation()
  const { token, name, base, ahead, behind, uncommitted, conflicts } = preview
  const task = useTaskTitle(root)
  const unsaved = useUnsavedPaths(root)
  const draft = useMergeDraft(root)
  const suggested = (uncommitted.count > 0 ? task : ahead.items.at(-1)?.subject) ?? name
  const { message = suggested } = draft
  const findings = useFindings(root).filter(({ kind }) => kind !== 'conflict')
  const goal = action === 'update' ? 'update' : 'land'
  const method = METHODS[goal].find((one) => one === draft.method) ?? 'merge'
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
    const checking =
      preview.checks.length > 0 ? { skipsChecks: draft.skipsChecks } : { check: draft.check ?? preview.check }
    attempts.make(
      request('merge.run', goal === 'land' ? { ...input, ...checking, replacesOriginals } : input),
    )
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
        {(['uncommitted', 'ahead', 'behind'] as const)
          .filter((kind) => preview[kind].count > 0)
          .map((kind) => t(`merge.counts.${kind}`, { count: preview[kind].count }))
          .join(' · ')}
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
      {goal === 'land' &&
        !attempts.isBusy &&
        findings.map((finding) => <FindingView key={toFindingKey(finding)} finding={finding} root={root} />)}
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
              {withSpace(t(`merge.methodHint.${method}`, { base }))}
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
        {action === 'land' && <CheckChoice root={root} preview={preview} />}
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
