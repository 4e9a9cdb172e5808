import './merging.css'
import './together.css'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { MergeAllReport, TogetherState } from '#contract/together'
import { perform } from '../../state/core/refusals'
import { useQuery } from '../../state/core/query'
import { closeOverlay, openOverlay, useView } from '../../state/core/view'
import { type MergeChoice, useMergeChoices } from '../../state/worktrees/merge-choices'
import { useWatchConflicts } from '../../state/worktrees/merging'
import {
  dismissMergeAllReport,
  mergeAll,
  suggestCommitMessage,
  useMergeAllReports,
  useTogether,
} from '../../state/worktrees/together'
import { Button } from '../../ui/Button'
import { withSpace } from '../../ui/format'
import { LineCounts } from '../../ui/LineCounts'
import { Loaded, Loading } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Segments } from '../../ui/Segments'
import { getTone, TONE_CLASSES } from '../../ui/StatusDot'
import { WorktreeName } from '../../ui/WorktreeName'
import { ProjectFindings } from './Findings'
import { MergeAllRows } from './MergeAllRows'
import { Warning } from './Preview'

const METHODS = ['merge', 'squash'] as const

function ChoiceForm({ state, choices }: { state: TogetherState; choices: MergeChoice[] }): ReactNode {
  const { t } = useTranslation()
  const { origin, checks } = state
  const [picked, setPicked] = useState<Record<string, boolean | undefined>>({})
  const [method, setMethod] = useState<(typeof METHODS)[number]>('merge')
  const [isBusy, setBusy] = useState(false)
  const chosen = choices.filter(({ root, isSuggested }) => picked[root] ?? isSuggested)
  const bases = [...new Set(choices.map(({ base }) => base))]
  const isUntested = checks.length === 0

  function run(): void {
    setBusy(true)
    const worktrees = chosen.map(({ root, version }) => ({
      root,
      version,
      message: suggestCommitMessage(root),
    }))
    void mergeAll({ root: origin, worktrees, method, isUntested }).then(() => setBusy(false))
  }
  function chooseChecks(): void {
    openOverlay({ kind: 'checks', root: origin, back: { kind: 'merge-all', origin } })
  }

  return (
    <>
      <fieldset className="merge-all-list" disabled={isBusy}>
        {bases.map((base) => (
          <div key={base} role="group" aria-label={t('mergeAll.into', { base })}>
            <p className="muted small-print truncate">{t('mergeAll.into', { base })}</p>
            {choices
              .filter((choice) => choice.base === base)
              .map((choice) => (
                <label key={choice.root} className="merge-all-line merge-all-choice">
                  <input
                    type="checkbox"
                    checked={chosen.includes(choice)}
                    onChange={(event) => setPicked({ ...picked, [choice.root]: event.target.checked })}
                  />
                  <WorktreeName name={choice.name} />{' '}
                  <LineCounts added={choice.added} removed={choice.removed} />{' '}
                  <span className={`merge-all-mark ${TONE_CLASSES[getTone(choice)] ?? 'muted'}`}>
                    {t(`inbox.state.${choice.state}`)}
                  </span>
                </label>
              ))}
          </div>
        ))}
      </fieldset>
      {isUntested ? (
        <Warning text={t('mergeAll.noChecks')} details={[]} />
      ) : (
        <ProjectFindings state={state} />
      )}
      <fieldset className="merge-fields" disabled={isBusy}>
        <div>
          <Segments
            label={t('merge.method')}
            value={method}
            options={METHODS.map((one) => [one, t(`merge.methods.${one}`)])}
            onChange={setMethod}
          />
          <div className="muted small-print merge-all-hint">
            <p>{t('mergeAll.commits')}</p>
            {!isUntested && (
              <p>
                {withSpace(t('mergeAll.checks'))}
                <code>{checks.join(', ')}</code>
              </p>
            )}
          </div>
        </div>
      </fieldset>
      <fieldset className="actions actions-end merge-actions" disabled={isBusy}>
        <p className="muted small-print figures">
          {t('mergeAll.chosen', { count: chosen.length, total: choices.length })}
        </p>
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        <Button variant={isUntested ? 'default' : 'primary'} disabled={chosen.length === 0} onClick={run}>
          {t(isUntested ? 'mergeAll.untested' : 'mergeAll.title')}
        </Button>
        {isUntested && (
          <Button variant="primary" onClick={chooseChecks}>
            {t('mergeAll.chooseChecks')}
          </Button>
        )}
      </fieldset>
    </>
  )
}

function Running({ origin, report }: { origin: string; report: MergeAllReport }): ReactNode {
  const { t } = useTranslation()
  return (
    <>
      <MergeAllRows report={report} />
      <div className="actions merge-actions">
        <p className="muted small-print">{t('mergeAll.background')}</p>
        <Button onClick={() => void perform('merge.stopAll', { root: origin })}>{t('merge.stop')}</Button>
      </div>
    </>
  )
}

function Ended({ report }: { report: MergeAllReport }): ReactNode {
  const { t } = useTranslation()
  const count = report.rows.filter(({ status }) => status === 'merged').length
  const kind = count === 0 ? 'none' : report.checks.length > 0 ? 'tested' : 'untested'
  return (
    <>
      <p role="status">{t(`mergeAll.summary.${kind}`, { count, total: report.rows.length })}</p>
      <MergeAllRows report={report} />
      <div className="actions actions-end">
        <Button variant="primary" autoFocus onClick={closeOverlay}>
          {t('common.done')}
        </Button>
      </div>
    </>
  )
}

export function MergeAllDialog({ origin }: { origin: string }): ReactNode {
  const { t } = useTranslation()
  useWatchConflicts(origin)
  const first = useQuery('merge.together', { root: origin })
  const announced = useTogether((all) => all[origin])
  const report = useMergeAllReports((all) => all[origin])
  const choices = useMergeChoices(origin)

  // A report has been seen once the dialog makes way for anything else.
  useEffect(
    () => useView.subscribe(({ overlay }) => overlay?.kind !== 'merge-all' && dismissMergeAllReport(origin)),
    [origin],
  )

  function body(state: TogetherState): ReactNode {
    if (!choices) return <Loading />
    if (choices.length > 0) return <ChoiceForm state={state} choices={choices} />
    return (
      <>
        <p className="muted">{t('mergeAll.empty')}</p>
        <div className="actions actions-end">
          <Button onClick={closeOverlay}>{t('common.done')}</Button>
        </div>
      </>
    )
  }
  function content(): ReactNode {
    if (announced?.mergeAll) return <Running origin={origin} report={announced.mergeAll} />
    if (report) return <Ended report={report} />
    return <Loaded reply={first}>{(state) => body(announced ?? state)}</Loaded>
  }

  return (
    <Modal title={t('mergeAll.title')} onClose={closeOverlay}>
      <div className="merge">{content()}</div>
    </Modal>
  )
}
