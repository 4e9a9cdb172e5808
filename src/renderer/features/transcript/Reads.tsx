import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useShallow } from 'zustand/react/shallow'
import { useConversation } from '../../state/session/conversation'
import { useFold } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { Fold } from '../../ui/Fold'
import { Duration } from '../../ui/Time'
import { Call } from './Call'

const KINDS = [
  ['read', ['Read']],
  ['listed', ['LS']],
  ['searched', ['Glob', 'Grep']],
] as const

interface ReadsProps {
  id: string
  session: SessionRef
  callIds: string[]
}

function ReadRun({ id, session, callIds }: ReadsProps): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(id)
  const calls = useConversation(
    useShallow(({ transcript }) => callIds.map((callId) => transcript.byId[callId])),
  ).filter((row) => row?.kind === 'call')
  const succeeded = calls.filter((call) => call.status === 'ok')
  const pending = calls.some((call) => call.status === 'open')
  const unsuccessful = calls.length - succeeded.length

  const phrases = KINDS.flatMap(([kind, tools]) => {
    const count = succeeded.filter((call) => tools.some((tool) => tool === call.tool)).length
    return count > 0 ? [t(`reads.${kind}`, { count })] : []
  })
  const summary = phrases.join(t('reads.separator')) || t(pending ? 'reads.running' : 'reads.none')
  const outcome =
    unsuccessful > 0 ? (
      <span className="bad">{t('reads.unsuccessful', { count: unsuccessful })}</span>
    ) : (
      // They run side by side, so the slowest is the time taken.
      <Duration ms={Math.max(...calls.map((call) => call.durationMs ?? 0))} />
    )

  return (
    <Fold
      {...fold}
      summary={<span className="reads-summary truncate">{summary}</span>}
      aside={pending ? `${succeeded.length}/${calls.length}` : outcome}
    >
      <div>
        {callIds.map((callId) => (
          <Call key={callId} id={callId} session={session} />
        ))}
      </div>
    </Fold>
  )
}

/** A run of reads as one line. A single read says more as itself. */
export function Reads(props: ReadsProps): ReactNode {
  const [first, second] = props.callIds
  return first && !second ? <Call id={first} session={props.session} /> : <ReadRun {...props} />
}
