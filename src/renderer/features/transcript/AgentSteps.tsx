import { type ReactNode, useMemo } from 'react'
import { useTranslation } from 'react-i18next'
import type { Row, Transcript } from '#contract/transcript'
import { useQuery } from '../../state/core/query'
import { useFold } from '../../state/core/reading'
import { useNow } from '../../ui/Time'
import { Fold } from '../../ui/Fold'
import { Loaded } from '../../ui/Loaded'
import { Output } from '../../ui/Output'
import type { CallPlace } from './CallBody'
import { CallLine } from './CallLine'
import { Markdown } from './Markdown'

const POLL_MS = 700

function Task({ id, text }: { id: string; text: string }): ReactNode {
  const { t } = useTranslation()
  return (
    <Fold {...useFold(id)} summary={t('agents.task')}>
      <Output text={text} />
    </Fold>
  )
}

function Step({ id, row, place }: { id: string; row: Row | undefined; place: CallPlace }): ReactNode {
  if (row?.kind === 'user') return <Task id={id} text={row.text} />
  if (row?.kind === 'call') return <CallLine id={id} session={place} row={row} />
  if (row?.kind === 'assistant') return <Markdown text={row.text} />
  return row?.kind === 'notice' && <Output text={`${row.source}: ${row.text}`} />
}

function idsOf({ order, byId }: Transcript): string[] {
  return order.flatMap((id) => (byId[id]?.kind === 'reads' ? byId[id].callIds : id))
}

/** What the subagent of one call has done. */
export function AgentSteps({
  callId,
  session,
  isRunning,
}: {
  callId: string
  session: CallPlace
  isRunning: boolean
}): ReactNode {
  const { t } = useTranslation()
  const now = useNow(isRunning ? POLL_MS : null)
  const reply = useQuery('agents.steps', { ...session, callId }, isRunning ? now : 0)
  const place = useMemo(() => ({ ...session, agent: callId }), [session, callId])
  return (
    <div className="agent-steps" role="group" aria-label={t('agents.steps')}>
      <Loaded reply={reply}>
        {(steps) =>
          steps ? (
            idsOf(steps).map((id) => <Step key={id} id={id} row={steps.byId[id]} place={place} />)
          ) : (
            <p className="muted">{t(isRunning ? 'common.loading' : 'agents.noSteps')}</p>
          )
        }
      </Loaded>
    </div>
  )
}
