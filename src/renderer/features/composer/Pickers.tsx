import '../../ui/menu.css'
import { ChevronDown, TriangleAlert } from 'lucide-react'
import { DropdownMenu, Popover } from 'radix-ui'
import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { EFFORT_NAMES } from '#contract/model-options'
import { useApp } from '../../state/core/app-state'
import { useConversation, useIsAnswered } from '../../state/session/conversation'
import { perform } from '../../state/core/refusals'
import { setFavourite, useModelLists, useProviders } from '../../state/core/providers'
import { useSessionModel } from '../../state/session/model'
import type { SessionRef } from '../../state/session/sessions'
import { setSessionModel } from '../../state/session/turns'
import { showModelPicker, useModelPicker } from '../../state/session/user-commands'
import { focusComposer, openOverlay } from '../../state/core/view'
import { setMode, useMode } from '../../state/session/mode'
import { Button } from '../../ui/Button'
import { ModelList } from '../../ui/ModelList'
import { Segments } from '../../ui/Segments'
import { Menu, MenuChoice } from '../../ui/Menu'
import { formatModel, withSpace } from '../../ui/format'

function returnFocus(event: Event): void {
  event.preventDefault()
  if (document.activeElement === document.body) focusComposer()
}

export function ModePicker({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const mode = useMode(session)
  const modes = useConversation(({ state }) => state.modes)
  const isAnswered = useIsAnswered(session)
  const name = t(mode === 'auto' ? 'mode.autoPreview' : `mode.name.${mode}`)
  if (!isAnswered) return null

  return (
    <>
      <Menu
        trigger={
          <Button
            variant="quiet"
            className="mode-name"
            data-mode={mode}
            icon={mode === 'bypassPermissions' ? TriangleAlert : undefined}
            aria-label={t('mode.current', { name })}
            title={withSpace(t(`mode.meaning.${mode}`)) + t('mode.keyHint')}
          >
            {name}
            <ChevronDown size={13} aria-hidden />
          </Button>
        }
        className="menu mode-menu"
        side="top"
        sideOffset={6}
        collisionPadding={8}
        onCloseAutoFocus={returnFocus}
      >
        <DropdownMenu.RadioGroup value={mode}>
          {modes.map((one) => (
            <MenuChoice key={one} value={one} onSelect={() => void setMode(session, one)}>
              <span>
                {t(`mode.name.${one}`)}{' '}
                {one === 'auto' && <span className="mode-tag">{t('mode.preview')}</span>}
                <span className="mode-meaning">{t(`mode.meaning.${one}`)}</span>
              </span>
            </MenuChoice>
          ))}
        </DropdownMenu.RadioGroup>
        <p className="menu-note">{t('mode.keyHint')}</p>
      </Menu>
      {/* Shift+Tab changes it while the focus is elsewhere. */}
      <span className="visually-hidden" aria-live="polite">
        {t('mode.current', { name })}
      </span>
    </>
  )
}

function Models({ current, onPick }: { current: string; onPick: (model: string) => void }): ReactNode {
  return <ModelList {...useModelLists()} current={current} onPick={onPick} onFavourite={setFavourite} />
}

export function ModelPicker({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const isOpen = useModelPicker() === session.sessionId
  useEffect(() => () => showModelPicker(null), [session.sessionId])
  const status = useApp((state) => state.model)
  const { ref, model, name: provider, provider: found } = useSessionModel()
  const hasSeveral = useProviders(({ providers }) => providers.length > 1)
  const isRemoved = provider !== '' && !found
  const current = isRemoved ? '' : ref
  const effort = useConversation(({ transcript }) => transcript.effort)
  const isAnswered = useIsAnswered(session)
  // Until then the session's own model is not known.
  if (!isAnswered) return null

  return (
    <Popover.Root open={isOpen} onOpenChange={(open) => showModelPicker(open ? session.sessionId : null)}>
      {status.ready ? (
        <Popover.Trigger asChild>
          <Button variant="quiet" className="model-name" title={`${t('slash.model')}\n${model}`}>
            <span className={isRemoved ? 'truncate needs-you' : 'truncate'}>
              {isRemoved ? t('model.choose') : hasSeveral ? formatModel(current) : model}
            </span>
            {effort && <span title={t('effort.label')}>· {t(`effort.${effort}`)}</span>}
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
          onCloseAutoFocus={returnFocus}
        >
          <Models
            current={current}
            onPick={(picked) => {
              if (picked !== current) setSessionModel(session, picked)
              showModelPicker(null)
            }}
          />
          <div className="effort-choice">
            <Segments
              small
              label={t('effort.label')}
              value={effort ?? 'auto'}
              options={EFFORT_NAMES.map((name) => [name, t(`effort.${name}`)])}
              onChange={(name) =>
                void perform('session.setEffort', { ...session, effort: name === 'auto' ? null : name })
              }
            />
          </div>
        </Popover.Content>
      </Popover.Portal>
    </Popover.Root>
  )
}
