import '../../ui/menu.css'
import { Check, ChevronDown } from 'lucide-react'
import { DropdownMenu } from 'radix-ui'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { setPanelView, usePanelView } from '../../state/core/panel'
import { Button } from '../../ui/Button'

const KINDS = ['turn', 'session', 'uncommitted', 'base'] as const

export function ScopeMenu({ sessionId, base }: { sessionId: string; base?: string }): ReactNode {
  const { t } = useTranslation()
  const { scope } = usePanelView(sessionId)
  const chosen = scope.kind === 'turn' && scope.turn !== undefined ? 'chosenTurn' : scope.kind
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>
        <Button className="scope-button" title={t('changes.scopeHint')}>
          <span className="truncate">
            {base ? t('changes.against', { base }) : t(`changes.scope.${chosen}`)}
          </span>
          <ChevronDown size={13} aria-hidden />
        </Button>
      </DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content className="menu menu-list scope-menu" align="start" sideOffset={4}>
          <DropdownMenu.RadioGroup value={chosen}>
            {KINDS.map((kind) => (
              <DropdownMenu.RadioItem
                key={kind}
                value={kind}
                className="menu-item"
                onSelect={() => setPanelView(sessionId, { scope: { kind } })}
              >
                {t(`changes.scope.${kind}`)}
                <DropdownMenu.ItemIndicator asChild>
                  <Check size={14} aria-hidden />
                </DropdownMenu.ItemIndicator>
              </DropdownMenu.RadioItem>
            ))}
          </DropdownMenu.RadioGroup>
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  )
}
