import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Reply } from '../../state/core/bridge'
import { InlineRefusal } from '../../ui/InlineRefusal'

interface ModelSuggestionsProps {
  listing: Reply<'model.list'> | 'loading'
  typed: string
  onPick: (model: string) => void
}

export function ModelSuggestions({ listing, typed, onPick }: ModelSuggestionsProps): ReactNode {
  const { t } = useTranslation()
  if (listing === 'loading') return <p className="field-hint">{t('model.listing')}</p>
  if (!listing.ok) return <InlineRefusal refusal={listing} />
  if (!listing.value.ok) {
    const { kind, detail } = listing.value.failure
    return (
      <p className="bad" role="alert">
        {t('model.listFailed', { cause: t(`failure.${kind}.title`) })}{' '}
        <code className="detail">{detail}</code>
      </p>
    )
  }

  const { models } = listing.value
  if (models.length === 0) return <p className="field-hint">{t('model.listEmpty')}</p>
  const matching = models.filter((model) => model.toLowerCase().includes(typed.trim().toLowerCase()))
  const shown = matching.length === 0 || models.includes(typed) ? models : matching
  return (
    <div className="model-suggestions">
      {shown.map((model) => (
        <button key={model} type="button" aria-pressed={model === typed} onClick={() => onPick(model)}>
          <code>{model}</code>
        </button>
      ))}
    </div>
  )
}
