import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandOutput, CommandReply } from '#contract/commands'
import { PickList } from './PickList'

interface ModelListProps {
  reply: CommandReply<CommandOutput<'model.list'>> | null
  current: string
  onPick: (model: string) => void
}

export function ModelList({ reply, current, onPick }: ModelListProps): ReactNode {
  const { t } = useTranslation()
  const listed = reply?.ok && reply.value.ok ? reply.value.models : []
  const note = listed.length === 0 ? t(reply ? 'model.listEmpty' : 'model.listing') : undefined
  return <PickList label={t('model.search')} current={current} names={listed} note={note} onPick={onPick} />
}
