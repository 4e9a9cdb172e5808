import './call.css'
import { type ReactNode, useMemo } from 'react'
import { useTranslation } from 'react-i18next'
import { useShallow } from 'zustand/react/shallow'
import type { Row, Transcript } from '#contract/transcript'
import { touchedPaths } from '#contract/results'
import { toolFacts } from '#contract/tools'
import { isWorking, useConversation } from '../../state/session/conversation'
import { useQuery } from '../../state/core/query'
import { useFold } from '../../state/core/reading'
import { Duration, useNow } from '../../ui/Time'
import { Fold } from '../../ui/Fold'
import { Loaded } from '../../ui/Loaded'
import { Output } from '../../ui/Output'
import { restoreAtOnce } from '../../state/session/rewind'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { LineCounts } from '../../ui/LineCounts'
import { CallLine } from './CallLine'
import { CallBody, type CallPlace } from './tool-views'
import { Markdown } from './Markdown'
import type { RowProps } from './row-props'

/** A call of the session on screen, with its live state. */
export function Call({ id, session }: Omit<RowProps, 'row'>): ReactNode {
  const row = useConversation(({ transcript }) => transcript.byId[id])
  const since = useConversation(({ state }) => state.running[id])
  const asking = useConversation(
    ({ state }) => state.questions.find((question) => question.callId === id)?.kind,
  )
  const output = useConversation(({ live }) => live.output[id])
  const working = useConversation(isWorking)
  if (row?.kind !== 'call') return null

  const agent = row.details?.kind === 'agent' ? row.details : null
  const hasSteps =
    agent !== null || (row.tool === 'Agent' && (since !== undefined || row.status === 'interrupted'))
  const isRunning = row.status === 'open' || (agent?.isBackground === true && working)
  return (
    <CallLine
      {...{ id, session, row, since, asking, output }}
      body={hasSteps ? <AgentSteps id={id} session={session} isRunning={isRunning} /> : undefined}
    />
  )
}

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

function listRowIds({ order, byId }: Transcript): string[] {
  return order.flatMap((id) => (byId[id]?.kind === 'reads' ? byId[id].callIds : id))
}

export function AgentSteps({
  id: callId,
  session,
  isRunning,
}: Omit<RowProps, 'row'> & { isRunning: boolean }): ReactNode {
  const { t } = useTranslation()
  const now = useNow(isRunning ? POLL_MS : null)
  const reply = useQuery('agents.steps', { ...session, callId }, isRunning ? now : 0)
  const place = useMemo(() => ({ ...session, agent: callId }), [session, callId])
  return (
    <div className="agent-steps" role="group" aria-label={t('agents.steps')}>
      <Loaded reply={reply}>
        {(steps) =>
          steps ? (
            listRowIds(steps).map((id) => <Step key={id} id={id} row={steps.byId[id]} place={place} />)
          ) : (
            <p className="muted">{t(isRunning ? 'common.loading' : 'agents.noSteps')}</p>
          )
        }
      </Loaded>
    </div>
  )
}

function ReadRun({ id, session, row: { callIds } }: RowProps<'reads'>): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(id)
  const calls = useConversation(
    useShallow(({ transcript }) => callIds.map((callId) => transcript.byId[callId])),
  ).filter((row) => row?.kind === 'call')
  const succeeded = calls.filter((call) => call.status === 'ok')
  const pending = calls.some((call) => call.status === 'open')
  const unsuccessful = calls.length - succeeded.length

  const phrases = (['read', 'listed', 'searched'] as const).flatMap((kind) => {
    const counted = succeeded.filter(({ tool }) => toolFacts(tool).countedAs === kind)
    // A file that was read in parts is one file.
    const places = new Set(counted.map(({ details, subject }) => touchedPaths(details)[0] ?? subject))
    const count = kind === 'searched' ? counted.length : places.size
    return count > 0 ? [t(`reads.${kind}`, { count })] : []
  })
  const summary = phrases.join(t('reads.separator')) || t(pending ? 'reads.running' : 'reads.none')
  const outcome =
    unsuccessful > 0 ? (
      <span className="bad">{t('reads.unsuccessful', { count: unsuccessful })}</span>
    ) : (
      // The calls run in parallel, so the slowest gives the total time.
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

/** Shows a run of reads as one line. A single read gets its own row. */
export function Reads(props: RowProps<'reads'>): ReactNode {
  const [first, second] = props.row.callIds
  return first && !second ? <Call id={first} session={props.session} /> : <ReadRun {...props} />
}

/** Nobody was asked before this write, so its row has an undo button. */
export function MemoryWrite({ id, session, row, path }: RowProps<'call'> & { path: string }): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(id)
  const target = { kind: 'file', path, call: id } as const
  const changeCount = useConversation(({ transcript }) => transcript.changeCount)
  const preview = useQuery('restore.preview', { ...session, target }, changeCount)
  const isUndone = preview?.ok === true && !preview.value?.items.length

  return (
    <div className="memory-write" role="group" aria-label={t('memory.write')}>
      <Fold
        {...fold}
        summary={
          <>
            <span>{t('memory.saved')}</span>{' '}
            <span className="call-subject truncate" title={path}>
              <ExactText text={path.split(/[\\/]/).at(-1) ?? path} />
            </span>{' '}
            {row.details?.kind === 'edit' && (
              <LineCounts added={row.details.added} removed={row.details.removed} />
            )}
          </>
        }
      >
        <CallBody id={id} session={session} row={row} />
      </Fold>
      {isUndone ? (
        <span className="muted">{t('memory.undone')}</span>
      ) : (
        <Button variant="quiet" onClick={() => void restoreAtOnce(session, target)}>
          {t('rewind.confirm.turn')}
        </Button>
      )}
    </div>
  )
}
