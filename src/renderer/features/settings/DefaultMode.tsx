import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { DefaultModeView, Mode } from '#contract/permissions'
import { useQuery } from '../../state/core/query'
import { perform } from '../../state/core/refusals'
import { Loaded } from '../../ui/Loaded'
import { Segments } from '../../ui/Segments'

function Choice({ initial }: { initial: DefaultModeView }): ReactNode {
  const { t } = useTranslation()
  const [{ mode, modes, isFixed }, setView] = useState(initial)
  // A mode that only the settings file can set is shown too.
  const shown = [...new Set(isFixed ? [mode] : [...modes, mode])]

  async function change(picked: Mode): Promise<void> {
    const chosen = modes.find((one) => one === picked)
    if (!chosen) return
    const reply = await perform('permissions.setDefaultMode', { mode: chosen })
    if (reply.ok) setView(reply.value)
  }

  return (
    <>
      <Segments
        hidesLabel
        label={t('defaultMode.label')}
        value={mode}
        options={shown.map((one): [Mode, string] => [one, t(`mode.name.${one}`)])}
        onChange={(picked) => void change(picked)}
      />
      <p className="field-hint">
        {t(isFixed ? 'defaultMode.fixed' : 'defaultMode.hint', { meaning: t(`mode.meaning.${mode}`) })}
      </p>
    </>
  )
}

export function DefaultMode(): ReactNode {
  const reply = useQuery('permissions.defaultMode', {})
  return (
    <div className="default-mode">
      <Loaded reply={reply}>{(view) => <Choice initial={view} />}</Loaded>
    </div>
  )
}
