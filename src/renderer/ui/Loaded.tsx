import type { ReactNode } from 'react'
import type { CommandReply } from '#contract/commands'
import { Loading } from './Loading'
import { RefusalText } from './RefusalText'

interface LoadedProps<Value> {
  reply: CommandReply<Value> | null
  children: (value: Value) => ReactNode
}

/** The waiting and refused states of anything that is fetched on demand. */
export function Loaded<Value>({ reply, children }: LoadedProps<Value>): ReactNode {
  if (!reply) return <Loading />
  if (reply.ok) return children(reply.value)
  return (
    <div className="pane-note">
      <RefusalText refusal={reply} />
    </div>
  )
}
