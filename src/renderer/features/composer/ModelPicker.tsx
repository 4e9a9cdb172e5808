import '../../ui/menu.css'
import { Command } from 'cmdk'
import { Check, ChevronDown } from 'lucide-react'
import { Popover } from 'radix-ui'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useApp } from '../../state/app-state'
import { useConversation } from '../../state/conversation'
import { useQuery } from '../../state/query'
import type { SessionRef } from '../../state/sessions'
import { setSessionModel } from '../../state/turns'
import { focusComposer, openOverlay } from '../../state/view'
import { Button } from '../../ui/Button'

function ModelList({ current, onPick }: { current: string; onPick: (model: string) => void }): ReactNode {
  const { t } = useTranslation()
  const [search, setSearch] = useState('')
  const reply = useQuery('model.list', {})
  const listed = reply?.ok && reply.value.ok ? reply.value.models : []
  const typed = search.trim()
  const models = [...new Set([current, ...listed])]
    .filter((model) => model && model.toLowerCase().includes(typed.toLowerCase()))
    .sort((a, b) => Number(b === typed) - Number(a === typed))

  return (
    <Command label={t('model.search')} shouldFilter={false} loop vimBindings={false}>
      <Command.Input
        className="menu-input"
        placeholder={t('model.search')}
        value={search}
        onValueChange={setSearch}
      />
      <Command.List className="menu-list" label={t('palette.results')}>
        {models.map((model) => (
          <Command.Item key={model} className="menu-item" value={model} onSelect={() => onPick(model)}>
            <code className="truncate">{model}</code>
            {model === current && <Check className="model-current" size={14} aria-hidden />}
          </Command.Item>
        ))}
        {typed && !models.includes(typed) && (
          <Command.Item key={typed} className="menu-item" value={typed} onSelect={() => onPick(typed)}>
            <span className="truncate">{t('model.useTyped', { model: typed })}</span>
          </Command.Item>
        )}
        {listed.length === 0 && <p className="menu-note">{t(reply ? 'model.listEmpty' : 'model.listing')}</p>}
      </Command.List>
    </Command>
  )
}

interface ModelPickerProps {
  session: SessionRef
  open: boolean
  onOpenChange: (open: boolean) => void
}

export function ModelPicker({ session, open, onOpenChange }: ModelPickerProps): ReactNode {
  const { t } = useTranslation()
  const status = useApp((state) => state.model)
  const current = useConversation(({ transcript }) => transcript.model) ?? status.model

  return (
    <Popover.Root open={open} onOpenChange={onOpenChange}>
      {status.ready ? (
        <Popover.Trigger asChild>
          <Button variant="quiet" className="model-name" title={t('slash.model')}>
            <span className="truncate">{current}</span>
            <ChevronDown size={13} aria-hidden />
          </Button>
        </Popover.Trigger>
      ) : (
        <Popover.Anchor asChild>
          <Button variant="quiet" className="model-name" onClick={() => openOverlay({ kind: 'settings' })}>
            <span className="needs-you">{t('model.connect')}</span>
          </Button>
        </Popover.Anchor>
      )}
      <Popover.Portal>
        <Popover.Content
          className="menu model-picker"
          aria-label={t('model.choose')}
          side="top"
          align="start"
          sideOffset={6}
          onCloseAutoFocus={(event) => {
            event.preventDefault()
            if (document.activeElement === document.body) focusComposer()
          }}
        >
          <ModelList
            current={current}
            onPick={(model) => {
              if (model !== current) setSessionModel(session, model)
              onOpenChange(false)
            }}
          />
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  )
}
