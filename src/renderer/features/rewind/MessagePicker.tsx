import '../../ui/menu.css'
import { Command } from 'cmdk'
import { type ReactNode, useMemo, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/session/conversation'
import { ListNote } from '../../ui/ListNote'

const MAX_LISTED = 100
const MAX_SHOWN_CHARACTERS = 200

/** The user's messages, newest first. */
export function MessagePicker({ onPick }: { onPick: (messageId: string) => void }): ReactNode {
  const { t } = useTranslation()
  const [search, setSearch] = useState('')
  const { order, byId } = useConversation((conversation) => conversation.transcript)
  const messages = useMemo(
    () =>
      order
        .flatMap((id) => {
          const row = byId[id]
          if (row?.kind !== 'user') return []
          return { id, text: row.text.trim() || t('images.count', { count: row.images.length }) }
        })
        .reverse(),
    [order, byId, t],
  )
  if (messages.length === 0) return <p className="muted">{t('rewind.noMessages')}</p>

  const matches = messages.filter(({ text }) => text.toLowerCase().includes(search.trim().toLowerCase()))
  return (
    <Command className="rewind-picker" label={t('rewind.search')} shouldFilter={false} loop>
      <p className="muted">{t('rewind.pick')}</p>
      <Command.Input
        className="input"
        placeholder={t('rewind.search')}
        value={search}
        onValueChange={setSearch}
        autoFocus
      />
      <Command.List label={t('rewind.yours')}>
        <Command.Empty>
          <ListNote>{t('palette.empty')}</ListNote>
        </Command.Empty>
        {matches.slice(0, MAX_LISTED).map(({ id, text }) => (
          <Command.Item key={id} className="menu-item" value={id} onSelect={() => onPick(id)}>
            <span className="truncate">{text.slice(0, MAX_SHOWN_CHARACTERS)}</span>
          </Command.Item>
        ))}
      </Command.List>
    </Command>
  )
}
