import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useContextView } from '../../state/session/context'
import { showPanelTab } from '../../state/core/panel'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { formatTokens } from '../../ui/token-format'

const NEARLY_FULL = 0.9

export function ContextMeter({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const view = useContextView(session)
  if (!view?.ok) return null
  const { used, window, compactsAt } = view.value
  const percent = window === null ? null : Math.round((100 * used) / window)
  return (
    <Button
      variant="quiet"
      className="context-meter"
      data-full={used > (compactsAt ?? window ?? Infinity) * NEARLY_FULL}
      onClick={() => showPanelTab('context')}
    >
      {percent !== null && (
        <span
          className="context-meter-dial"
          style={{ background: `conic-gradient(currentcolor ${percent}%, transparent 0)` }}
        />
      )}
      {percent === null
        ? t('context.meterTokens', { tokens: formatTokens(used) })
        : t('context.meter', { percent })}
    </Button>
  )
}
