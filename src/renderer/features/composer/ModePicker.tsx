import { ChevronDown, TriangleAlert } from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation, useIsAnswered } from '../../state/session/conversation'
import { setMode, useMode } from '../../state/session/mode'
import type { SessionRef } from '../../state/session/sessions'
import { focusComposer } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Menu, MenuChoice } from '../../ui/Menu'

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
            title={`${t(`mode.meaning.${mode}`)} ${t('mode.keyHint')}`}
          >
            {name}
            <ChevronDown size={13} aria-hidden />
          </Button>
        }
        className="menu mode-menu"
        side="top"
        sideOffset={6}
        collisionPadding={8}
        onCloseAutoFocus={(event) => {
          event.preventDefault()
          if (document.activeElement === document.body) focusComposer()
        }}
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
