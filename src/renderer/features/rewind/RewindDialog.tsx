import './rewind.css'
import '../../ui/menu.css'
import { Command } from 'cmdk'
import { type ReactNode, useMemo, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { RestoreTarget } from '#contract/restores'
import { useQuery } from '../../state/core/query'
import { closeOverlay } from '../../state/core/view'
import { isWorking, useConversation } from '../../state/session/conversation'
import { useRestoring } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { stopTurn } from '../../state/session/turns'
import { Button } from '../../ui/Button'
import { ListNote } from '../../ui/PickList'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { RestoreForm } from './RestoreForm'

const MAX_LISTED = 100
const MAX_SHOWN_CHARACTERS = 200

/** The user's messages, newest first. */
function MessagePicker({ onPick }: { onPick: (messageId: string) => void }): ReactNode {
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

/** A preview taken while the agent works would miss what it changes next. */
function StopFirst({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  return (
    <>
      <p className="muted">{t('rewind.stillWorking')}</p>
      <div className="actions actions-end">
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        <Button variant="primary" autoFocus onClick={() => stopTurn(session)}>
          {t('rewind.stopFirst')}
        </Button>
      </div>
    </>
  )
}

interface PreviewProps {
  session: SessionRef
  target: RestoreTarget
  onBack: (() => void) | undefined
}

function Preview({ session, target, onBack }: PreviewProps): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('restore.preview', { ...session, target })
  return (
    <Loaded reply={reply}>
      {(preview) =>
        preview ? (
          <RestoreForm session={session} preview={preview} onBack={onBack} />
        ) : (
          <p className="muted">{t('rewind.nothing')}</p>
        )
      }
    </Loaded>
  )
}

interface RewindDialogProps {
  session: SessionRef
  /** Without one, the user first picks a message. */
  target: RestoreTarget | undefined
}

export function RewindDialog({ session, target: given }: RewindDialogProps): ReactNode {
  const { t } = useTranslation()
  const [target, setTarget] = useState(given)
  // Closing would look like cancelling, and a restore that has begun runs to its end.
  const restoring = useRestoring()
  const working = useConversation(isWorking)

  return (
    <Modal title={t(`rewind.title.${target?.kind ?? 'message'}`)} onClose={() => restoring || closeOverlay()}>
      <div className="rewind">
        {!target && <MessagePicker onPick={(message) => setTarget({ kind: 'message', message })} />}
        {target && working && <StopFirst session={session} />}
        {target && !working && (
          <Preview
            session={session}
            target={target}
            onBack={given ? undefined : () => setTarget(undefined)}
          />
        )}
      </div>
    </Modal>
  )
}
