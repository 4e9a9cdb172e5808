import { type ReactNode, useId } from 'react'
import { useTranslation } from 'react-i18next'
import { presetAt, PRESETS } from '#contract/providers'

const HINTED = ['azure', 'anthropic', 'ollama', 'lmstudio', 'llamacpp', 'vllm'] as const

interface AddressProps {
  baseUrl: string
  onChange: (baseUrl: string) => void
}

/** A preset is only a way to fill in the address, so the address decides which one shows. */
export function ProviderField({ baseUrl, onChange }: AddressProps): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const group = (label: string, local: boolean): ReactNode => (
    <optgroup label={label}>
      {PRESETS.filter(({ isLocal = false }) => isLocal === local).map((provider) => (
        <option key={provider.id} value={provider.id}>
          {provider.name}
        </option>
      ))}
    </optgroup>
  )
  return (
    <div className="field">
      <label htmlFor={id}>{t('provider.label')}</label>
      <select
        id={id}
        className="input"
        value={presetAt(baseUrl)?.id ?? ''}
        onChange={({ target }) =>
          onChange(PRESETS.find((one) => one.id === target.value)?.addresses[0] ?? '')
        }
      >
        <option value="">{t('provider.custom')}</option>
        {group(t('provider.hosted'), false)}
        {group(t('provider.local'), true)}
      </select>
    </div>
  )
}

export function ProviderNote({ baseUrl, onChange }: AddressProps): ReactNode {
  const { t } = useTranslation()
  const provider = presetAt(baseUrl)
  const hinted = HINTED.find((id) => id === provider?.id)
  if (hinted) {
    return <p className={hinted === 'anthropic' ? 'key-warning' : 'field-hint'}>{t(`provider.${hinted}`)}</p>
  }
  if (!provider || provider.addresses.length < 2) return null
  return (
    <>
      <p className="field-hint">{t('provider.otherAddresses')}</p>
      <div className="model-suggestions">
        {provider.addresses.map((address) => (
          <button
            key={address}
            type="button"
            aria-pressed={address === baseUrl}
            onClick={() => onChange(address)}
          >
            <code>{address.replace('https://', '')}</code>
          </button>
        ))}
      </div>
    </>
  )
}
