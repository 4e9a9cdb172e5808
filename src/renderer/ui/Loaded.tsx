import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandReply } from '#contract/commands'
import { RefusalText } from './RefusalText'

interface LoadedProps<Value> {
  reply: CommandReply<Value> | null
  children: (value: Value) => ReactNode
}

/** The waiting and refused states of anything that is fetched on demand. */
export function Loaded<Value>({ reply, children }: LoadedProps<Value>): ReactNode {
  const { t } = useTranslation()
  if (!reply) return <p className="pane-note appears-late">{t('common.loading')}</p>
  if (reply.ok) return children(reply.value)
  return (
    <div className="pane-note">
      <RefusalText refusal={reply} />
    </div>
  )
}
