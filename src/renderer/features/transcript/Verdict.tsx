// The parts of a turn's summary that say what Coppice has seen of the work.
import './verdict.css'
import { CircleDashed, TriangleAlert, X } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { needsAcceptance } from '#contract/audit'
import type { Problem } from '#contract/results'
import type { SummaryRow } from '#contract/turn-summary'
import type { CheckRun } from '#contract/verdict'
import { findRunOf, findStatus, isOnlyFlaky, listFailures } from '#contract/verdict-runs'
import { openFile } from '../../state/core/panel'
import { useFold } from '../../state/core/reading'
import { perform } from '../../state/core/refusals'
import { focusComposer, openOverlay } from '../../state/core/view'
import {
  declineChecks,
  findOrigin,
  listRecommended,
  runChecks,
  useChecks,
  useProjectChecks,
} from '../../state/session/checks'
import { useConversation } from '../../state/session/conversation'
import { useCurrentRuns } from '../../state/session/fingerprint'
import type { SessionRef } from '../../state/session/sessions'
import { Button, IconButton } from '../../ui/Button'
import { CheckLine } from '../../ui/CheckLine'
import { Fold } from '../../ui/Fold'

export const VERDICT_TONES = {
  passed: 'good',
  failed: 'bad',
  flaky: 'muted',
  needsAcceptance: 'needs-you',
  passedEarlier: 'muted',
  failedEarlier: 'muted',
  partlyChecked: 'muted',
  unchecked: 'muted',
}

interface ShownVerdict {
  state: keyof typeof VERDICT_TONES
  checks: CheckRun[]
  missing: string[]
  isCompared: boolean
}

/** A goal's commands, or else the project's checks, which may have changed since the log named them. */
function useRequired(root: string, isDue: boolean): readonly string[] {
  const logged = useConversation(({ transcript }) => transcript.tally.required)
  const goal = useConversation(({ transcript }) => transcript.goal?.commands)
  const reply = useProjectChecks(root, isDue)
  return (goal?.join('\n') !== logged.join('\n') && reply?.ok && reply.value.commands) || logged
}

/** The row's verdict, for the files as they are now. */
export function useVerdict(root: string, row: SummaryRow, isLatest: boolean): ShownVerdict {
  const isCurrent = useConversation(({ transcript }) => transcript.tally.turn === row.turn)
  const isAccepted = useConversation(({ transcript: { tally } }) => !isCurrent && tally.acceptsNoTests)
  const current = useRequired(root, isCurrent)
  const required = isCurrent ? current : (row.missing ?? [])
  // A run from an earlier version has no fingerprint, so only later work shows that it is outdated.
  const logged = row.checks.map((run) => (isLatest || run.files ? run : { ...run, stale: true }))
  const { runs: checks, isCompared } = useCurrentRuns(root, logged)
  const fresh = checks.filter(({ stale }) => !stale)
  const hasChanged = fresh.length < row.checks.filter(({ stale }) => !stale).length
  const missing = required.filter((command) => !findRunOf(command, checks))

  function chooseState(): ShownVerdict['state'] {
    if (row.status === 'passed' && missing.length === 0) return hasChanged ? 'passedEarlier' : 'passed'
    if (isOnlyFlaky(checks)) return 'flaky'
    if (row.status === 'failed') return listFailures(checks).length > 0 ? 'failed' : 'failedEarlier'
    const lacksAcceptance = needsAcceptance(row.audit) || fresh.some(({ ranNoTests }) => ranNoTests)
    if (
      isLatest &&
      lacksAcceptance &&
      !isAccepted &&
      findStatus(checks, { required, acceptsNoTests: true }) === 'passed'
    )
      return 'needsAcceptance'
    return fresh.some(({ outcome }) => outcome === 'passed') ? 'partlyChecked' : 'unchecked'
  }
  return { state: chooseState(), checks, missing, isCompared }
}

interface CheckListProps {
  checks: CheckRun[]
  missing: string[]
  /** What goes under a check's line. */
  renderDetail: (check: CheckRun) => ReactNode
}

export function CheckList({ checks, missing, renderDetail }: CheckListProps): ReactNode {
  const { t } = useTranslation()
  if (checks.length + missing.length === 0) return null
  return (
    <ul className="summary-checks">
      {checks.map((check, index) => (
        <CheckLine key={index} check={check}>
          {renderDetail(check)}
        </CheckLine>
      ))}
      {missing.map((command) => (
        <li key={command} className="muted">
          <CircleDashed size={13} aria-hidden />
          <code className="truncate" title={command}>
            {command}
          </code>{' '}
          <span className="figures summary-aside">{t('verdict.notRun')}</span>
        </li>
      ))}
    </ul>
  )
}

export function StandingErrors({ id, problems }: { id: string; problems: Problem[] }): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(`problems:${id}`, problems.length <= 3)
  if (problems.length === 0) return null
  return (
    <div className="summary-checks small-print">
      <Fold
        {...fold}
        summary={<span className="bad">{t('verdict.problems', { count: problems.length })}</span>}
      >
        <ul>
          {problems.map(({ path, line, message }, index) => (
            <li key={index}>
              <button
                type="button"
                className="truncate summary-file verdict-place"
                onClick={() => openFile(path, line)}
              >
                <code>{`${path}:${line}`}</code>
              </button>{' '}
              <span className="truncate muted verdict-detail" title={message}>
                {message}
              </span>
            </li>
          ))}
        </ul>
      </Fold>
    </div>
  )
}

export function AcceptButton({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const [isBusy, setBusy] = useState(false)
  async function accept(): Promise<void> {
    setBusy(true)
    focusComposer()
    await perform('goal.accept', session)
    setBusy(false)
  }
  return (
    <Button disabled={isBusy} onClick={() => void accept()}>
      {t('verdict.accept')}
    </Button>
  )
}

export function Acceptance({ session, checks }: { session: SessionRef; checks: CheckRun[] }): ReactNode {
  const { t } = useTranslation()
  const ranNoTests = checks.some((check) => check.ranNoTests)
  return (
    <div className="summary-checks verdict-prompt">
      <TriangleAlert className="needs-you" size={13} aria-hidden />
      <p>{t(ranNoTests ? 'verdict.askAboutNoTests' : 'verdict.askAboutTests')}</p>
      <AcceptButton session={session} />
    </div>
  )
}

/** Offers the suggested checks until the user has answered, and after that a run of those that prove nothing yet. */
export function ChecksOffer({ session, isChecked }: { session: SessionRef; isChecked: boolean }): ReactNode {
  const { t } = useTranslation()
  const { root } = session
  const reply = useProjectChecks(root)
  const isDeclined = useChecks(({ declined }) => declined[findOrigin(root)])
  if (!reply?.ok) return null
  const { commands } = reply.value
  const run = (): void => {
    void runChecks(session)
    focusComposer()
  }

  if (commands) {
    if (isChecked || commands.length === 0) return null
    return (
      <button type="button" className="text-button verdict-link" onClick={run}>
        {t('checks.runNow')}
      </button>
    )
  }
  const suggested = listRecommended(reply.value)
  if (isDeclined || suggested.length === 0) return null
  return (
    <div className="summary-checks verdict-prompt" role="group" aria-label={t('checks.suggested')}>
      <p>
        <span className="muted">{t('checks.offer')}</span> <code>{suggested.join(', ')}</code>
      </p>
      <div className="actions">
        <Button
          onClick={() =>
            void perform('checks.save', { root, commands: suggested }).then(({ ok }) => ok && run())
          }
        >
          {t('checks.confirm')}
        </Button>
        <Button
          variant="quiet"
          onClick={() => openOverlay({ kind: 'checks', root, next: { action: 'run', start: run } })}
        >
          {t('checks.edit')}
        </Button>
        <IconButton
          icon={X}
          label={t('checks.decline')}
          onClick={() => {
            declineChecks(root)
            focusComposer()
          }}
        />
      </div>
    </div>
  )
}
