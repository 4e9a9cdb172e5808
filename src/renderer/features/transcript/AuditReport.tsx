import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { type AuditFinding, isEmptyAudit, isLostTest, listFindings, TEST_CHANGE_ORDER } from '#contract/audit'
import type { SummaryRow } from '#contract/turn-summary'
import type { Audit, ScratchResult } from '#contract/verdict'
import { reviewTurn, setPanelView } from '../../state/core/panel'
import { useFold } from '../../state/core/reading'
import { Fold } from '../../ui/Fold'
import { Output } from '../../ui/Output'
import type { RowProps } from './row-props'

const FOLDED_LINES = 5

const EVIDENCE: Record<AuditFinding, 'restored' | 'oldTests' | 'newTests'> = {
  'fails-when-restored': 'restored',
  'restoring-unchecked': 'restored',
  'passes-when-restored': 'restored',
  'old-tests-pass': 'oldTests',
  'old-tests-fail': 'oldTests',
  'old-tests-unchecked': 'oldTests',
  'new-tests-prove': 'newTests',
  'new-tests-prove-nothing': 'newTests',
  'old-code-failed-anyway': 'newTests',
  'new-tests-unchecked': 'newTests',
}

function Finding({
  id,
  finding,
  result,
}: {
  id: string
  finding: AuditFinding
  result?: ScratchResult
}): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(`${finding}:${id}`)
  const text = t(`verdict.finding.${finding}`)
  if (!result) return <p className="verdict-finding muted">{text}</p>
  return (
    <div className="verdict-finding">
      <Fold {...fold} summary={<span>{text}</span>}>
        <Output tail text={`$ ${result.command}\n${result.output}`} />
      </Fold>
    </div>
  )
}

/** A goal's work can span several turns, so a file that this turn did not change is shown for the session. */
function showDiff(sessionId: string, { turn, files }: SummaryRow, path: string): void {
  const isInTurn = files.some((file) => file.path.replaceAll('\\', '/').endsWith(`/${path}`))
  reviewTurn(turn)
  setPanelView(sessionId, { changed: path, ...(!isInTurn && { scope: { kind: 'session' } }) })
}

/** What the work did to the tests and checks that judge it. What it took away comes first. */
export function AuditReport({ id, session, row, audit }: RowProps<'summary'> & { audit: Audit }): ReactNode {
  const { t } = useTranslation()
  const { open, onToggle } = useFold(`audit:${id}`)
  if (isEmptyAudit(audit)) return null
  const tests = TEST_CHANGE_ORDER.flatMap((kind) => audit.tests.filter(({ change }) => change === kind))
  const lines = [
    ...tests.filter(isLostTest),
    ...audit.checkFiles.map((path) => ({ path, change: 'checkFile' as const, tests: [] })),
    ...tests.filter((test) => !isLostTest(test)),
  ]
  const shown = open ? lines : lines.slice(0, FOLDED_LINES)

  return (
    <div className="summary-checks small-print">
      <ul aria-label={t('verdict.tests')}>
        {shown.map(({ path, change, tests: titles }) => (
          <li key={`${change} ${path}`} className="verdict-test" data-change={change}>
            <span className="figures">{t(`verdict.change.${change}`, { count: titles.length || 2 })}</span>{' '}
            <button
              type="button"
              className="truncate summary-file verdict-place"
              title={path}
              onClick={() => showDiff(session.sessionId, row, path)}
            >
              <code>{path}</code>
            </button>{' '}
            {titles.length > 0 && (
              <span className="truncate muted verdict-detail" title={titles.join('\n')}>
                {titles.map((title) => `“${title}”`).join(', ')}
              </span>
            )}
          </li>
        ))}
        {lines.length > shown.length && (
          <li>
            <button type="button" className="muted summary-file" onClick={() => onToggle(true)}>
              {t('rewind.more', { count: lines.length - shown.length })}
            </button>
          </li>
        )}
      </ul>
      {listFindings(audit).map((finding) => (
        <Finding key={finding} id={id} finding={finding} result={audit[EVIDENCE[finding]]} />
      ))}
    </div>
  )
}
