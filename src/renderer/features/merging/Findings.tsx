import './together.css'
import { CircleCheck, CircleHelp, CircleX, LoaderCircle, type LucideIcon, TriangleAlert } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { breaksOnMerging, type Finding, type TogetherState } from '#contract/together'
import { openMerge } from '../../state/worktrees/merging'
import { checkTogether, handOver, stopCheckingTogether } from '../../state/worktrees/together'
import { Button } from '../../ui/Button'
import { describeFinding } from '../../ui/finding-text'
import { Fold } from '../../ui/Fold'
import { Output } from '../../ui/Output'

const LOOKS: Record<Finding['kind'], [LucideIcon, string]> = {
  passed: [CircleCheck, 'good'],
  'fails-together': [CircleX, 'bad'],
  'fails-with-base': [CircleX, 'bad'],
  'fails-alone': [CircleX, 'bad'],
  'base-fails': [CircleX, 'bad'],
  conflict: [TriangleAlert, 'needs-you'],
  flaky: [CircleHelp, 'muted'],
  unchecked: [CircleHelp, 'muted'],
}

export const toFindingKey = ({ kind, worktrees }: Finding): string =>
  [kind, ...worktrees.map(({ root }) => root)].join('\n')

interface FindingDetailsProps {
  finding: Finding
  /** The worktree that is in view. Without one, the agent of each worktree that is named can be asked. */
  root?: string
}

/** The output or the files of a finding, and what can be done about it. */
export function FindingDetails({ finding, root }: FindingDetailsProps): ReactNode {
  const { t } = useTranslation()
  const { kind, result, files, worktrees } = finding
  const [isOpen, setOpen] = useState(false)
  const [isBusy, setBusy] = useState(false)
  const canHandOver = breaksOnMerging(finding) || kind === 'fails-alone'
  const agents = canHandOver ? worktrees.filter((one) => !root || one.root === root) : []
  function ask(agent: string): void {
    setBusy(true)
    void handOver(finding, agent).then(() => setBusy(false))
  }
  return (
    <>
      {files && <code className="muted small-print">{files.join(', ')}</code>}
      {result && kind === 'unchecked' && <Output tail text={result.output} />}
      {result && kind !== 'unchecked' && (
        <Fold
          open={isOpen}
          onToggle={setOpen}
          summary={<code className="truncate">{result.command}</code>}
          aside={t('together.output')}
        >
          <Output tail text={result.output || t('call.noOutput')} />
        </Fold>
      )}
      {agents.length > 0 && (
        <div className="finding-actions">
          {agents.map((agent) => (
            <Button key={agent.root} disabled={isBusy} onClick={() => ask(agent.root)}>
              <span className="truncate">
                {agents.length > 1
                  ? t('together.askAgent', { name: agent.name })
                  : t('together.askThisAgent')}
              </span>
            </Button>
          ))}
        </div>
      )}
    </>
  )
}

export function OpenMergeButton({ root, label }: { root: string; label: string }): ReactNode {
  return (
    <div className="finding-actions">
      <Button onClick={() => openMerge(root)}>{label}</Button>
    </div>
  )
}

export function FindingView({ finding, root }: FindingDetailsProps): ReactNode {
  const { t } = useTranslation()
  const [Icon, tone] = LOOKS[finding.kind]
  return (
    <div className="finding">
      <Icon className={tone} size={14} aria-hidden />
      <div className="finding-body">
        <p>{describeFinding(t, finding)}</p>
        <FindingDetails finding={finding} root={root} />
      </div>
    </div>
  )
}

/** All that is known about a project's trial merges, and whether more is to come. */
export function ProjectFindings({ state }: { state: TogetherState }): ReactNode {
  const { t } = useTranslation()
  const { origin, activity, findings } = state
  return (
    <section className="findings" aria-label={t('together.title')}>
      {findings.map((finding) => (
        <FindingView key={toFindingKey(finding)} finding={finding} />
      ))}
      <div className="findings-activity">
        <p className="merge-step muted small-print" role="status">
          {activity === 'running' && <LoaderCircle className="spinner" size={13} aria-hidden />}
          {activity !== 'idle' && t(`together.activity.${activity}`)}
          {activity === 'idle' && findings.length === 0 && t('together.notYet')}
        </p>
        {activity === 'running' ? (
          <Button key="stop" variant="quiet" onClick={() => stopCheckingTogether(origin)}>
            {t('together.stop')}
          </Button>
        ) : (
          <Button key="check" variant="quiet" onClick={() => checkTogether(origin)}>
            {t(findings.length > 0 ? 'together.checkAgain' : 'together.checkNow')}
          </Button>
        )}
      </div>
    </section>
  )
}
