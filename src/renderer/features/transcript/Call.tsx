import type { ReactNode } from 'react'
import { isWorking, useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { AgentSteps } from './AgentSteps'
import { CallLine } from './CallLine'

/** A call of the session on screen, with what is live about it. */
export function Call({ id, session }: { id: string; session: SessionRef }): ReactNode {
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
      body={hasSteps ? <AgentSteps callId={id} session={session} isRunning={isRunning} /> : undefined}
    />
  )
}
