import type { TFunction } from 'i18next'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { guessChecks } from '#contract/checks-in-text'
import type { ToolDetails } from '#contract/results'
import { useConversation } from '../../state/session/conversation'
import { Duration } from '../../ui/Time'

interface Props {
  details: Extract<ToolDetails, { kind: 'command' }>
  line: string
  ms: number
}

/** A check's own status comes first, since a pipe or `;` can give the line exit code 0 after a failure. */
function describeEnd({ details, line }: Props, t: TFunction): [text: string, tone?: string] {
  const { ended, exitCode, checks } = details
  if (ended === 'stopped') return [t('call.stopped')]
  if (ended === 'timeout') return [t('call.timeout'), 'bad']
  const failed = checks?.find(({ outcome }) => outcome === 'failed')
  if (failed && failed.exitCode !== exitCode) return [t('call.checkFailed', { code: failed.exitCode }), 'bad']
  if (exitCode === null) return [t('call.killed'), 'bad']
  if (exitCode !== 0) return [t('call.exit', { code: exitCode }), 'bad']
  if (checks?.some(({ ranNoTests }) => ranNoTests)) return [t('call.noTests'), 'needs-you']
  const isUnknown = checks
    ? checks.some(({ outcome }) => outcome === 'unknown')
    : guessChecks(line).some(({ isHidden }) => isHidden)
  if (isUnknown) return [t('call.checkUnknown')]
  // In `false && npm test; true` the check never ran.
  return [t('call.exit', { code: 0 }), checks?.length === 0 ? undefined : 'good']
}

export function CommandOutcome(props: Props): ReactNode {
  const { t } = useTranslation()
  const { ended, jobId } = props.details
  // After a crash the job is gone, and its end was never logged.
  const isListed = useConversation(({ state }) => state.jobs.some(({ id }) => id === jobId))
  if (ended === 'background') return t(isListed ? 'call.background' : 'call.jobGone')
  const [text, tone] = describeEnd(props, t)
  return (
    <span className={tone}>
      {text} · <Duration ms={props.ms} />
    </span>
  )
}
