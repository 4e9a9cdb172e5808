import { type ComponentProps, type ReactNode, useId, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import {
  MIN_CONTEXT_WINDOW,
  MODEL_ALIASES,
  type ModelOptions,
  type Override,
  overrideFor,
  PROTOCOL_NAMES,
  type ProtocolName,
  PROTOCOLS,
} from '#contract/model-options'
import { Select } from '../../ui/Form'

const PRICES = ['inputPrice', 'cachedPrice', 'writtenPrice', 'outputPrice'] as const

interface OptionFieldsProps {
  /** The provider's main model. */
  model: string
  /** The server's models, where they have been listed. */
  listed: string[]
  /** The other providers' models, as `PROVIDER::MODEL`. */
  ofOthers: string[]
  options: ModelOptions
  onChange: (options: ModelOptions) => void
}

function Field({ label, ...input }: { label: string } & ComponentProps<'input'>): ReactNode {
  return (
    <label className="option">
      <span>{label}</span>
      <input className="input" spellCheck={false} {...input} />
    </label>
  )
}

function splitIds(text: string): string[] | undefined {
  return text.match(/[^\s,，]+/g) ?? undefined
}

function numberIn({ value, valueAsNumber }: HTMLInputElement): number | undefined {
  return value === '' ? undefined : valueAsNumber
}

function OverrideFields({
  model: main,
  listed,
  options,
  onChange,
}: Omit<OptionFieldsProps, 'ofOthers'>): ReactNode {
  const { t } = useTranslation()
  const [picked, setPicked] = useState<string>()
  const fields = useRef<HTMLFieldSetElement>(null)
  const model = picked ?? main
  const models = [...new Set([main, model, ...Object.keys(options.overrides ?? {}), ...listed])]
  const override = overrideFor(options, model)

  function change(part: Override): void {
    const all = Object.entries({ ...options.overrides, [model]: { ...override, ...part } })
    const inUse = all.filter(([, one]) => Object.values(one).some((value) => value !== undefined))
    onChange({ ...options, overrides: Object.fromEntries(inUse) })
  }

  return (
    <fieldset ref={fields} className="option-group">
      <legend>{t('modelOptions.overrides')}</legend>
      <Select
        label={t('modelOptions.overridden')}
        value={model}
        options={models.map((id) => [id, id])}
        onChange={(id) => {
          // A price without its partner would be out of sight when the form is saved.
          if (fields.current?.form?.reportValidity()) setPicked(id)
        }}
      />
      <div className="option-row">
        <Field
          label={t('modelOptions.contextWindow')}
          type="number"
          min={MIN_CONTEXT_WINDOW}
          placeholder={t('modelOptions.auto')}
          value={override.contextWindow ?? ''}
          onChange={({ target }) => change({ contextWindow: numberIn(target) })}
        />
        <Field
          label={t('modelOptions.maxOutputTokens')}
          type="number"
          min={1}
          placeholder={t('modelOptions.auto')}
          value={override.maxOutputTokens ?? ''}
          onChange={({ target }) => change({ maxOutputTokens: numberIn(target) })}
        />
        <div className="option">
          <span>{t('modelOptions.vision')}</span>
          <Select
            label={t('modelOptions.vision')}
            value={override.vision === undefined ? 'auto' : override.vision ? 'yes' : 'no'}
            options={(['auto', 'yes', 'no'] as const).map((value) => [value, t(`modelOptions.${value}`)])}
            onChange={(value) => change({ vision: value === 'auto' ? undefined : value === 'yes' })}
          />
        </div>
      </div>
      <div className="option-row">
        {PRICES.map((price) => (
          <Field
            key={price}
            label={t(`modelOptions.${price}`)}
            type="number"
            min={0}
            step="any"
            required={
              (price === 'inputPrice' || price === 'outputPrice') &&
              PRICES.some((other) => override[other] !== undefined)
            }
            placeholder={t('modelOptions.auto')}
            value={override[price] ?? ''}
            onChange={({ target }) => change({ [price]: numberIn(target) })}
          />
        ))}
      </div>
      <p className="field-hint">{t('modelOptions.priceHint')}</p>
    </fieldset>
  )
}

export function OptionFields({ model, listed, ofOthers, options, onChange }: OptionFieldsProps): ReactNode {
  const { t } = useTranslation()
  const listId = useId()
  // The list is in the draft. This only holds the commas and spaces that are being typed.
  const [typedModels, setTypedModels] = useState('')
  const models = options.models?.join(', ') ?? ''
  const modelField = (
    name: 'small' | 'judge' | 'summary' | 'fallback' | (typeof MODEL_ALIASES)[number],
    label: string,
    empty: string,
  ): ReactNode => (
    <Field
      key={name}
      label={label}
      list={listId}
      placeholder={empty}
      value={options[name] ?? ''}
      onChange={({ target }) => onChange({ ...options, [name]: target.value || undefined })}
    />
  )

  return (
    <div className="options">
      <div className="option-group">
        <div className="option-row">
          <Field
            label={t('modelOptions.models')}
            placeholder={t('modelOptions.modelsExample')}
            value={(splitIds(typedModels)?.join(', ') ?? '') === models ? typedModels : models}
            onChange={({ target }) => {
              setTypedModels(target.value)
              onChange({ ...options, models: splitIds(target.value) })
            }}
          />
          <div className="option">
            <span>{t('modelOptions.protocol')}</span>
            <Select
              label={t('modelOptions.protocol')}
              value={options.protocol ?? 'auto'}
              options={[
                ['auto', t('modelOptions.auto')],
                ...PROTOCOL_NAMES.map((name): [ProtocolName, string] => [name, PROTOCOLS[name].label]),
              ]}
              onChange={(protocol) => onChange({ ...options, protocol })}
            />
          </div>
        </div>
      </div>
      <fieldset className="option-group">
        <legend>{t('modelOptions.roles')}</legend>
        <div className="option-row">
          {modelField('small', t('modelOptions.small'), t('modelOptions.sessionModel'))}
          {modelField('judge', t('modelOptions.judge'), t('modelOptions.sessionModel'))}
        </div>
        <div className="option-row">
          {modelField('summary', t('modelOptions.summary'), t('modelOptions.sessionModel'))}
          {modelField('fallback', t('modelOptions.fallback'), t('modelOptions.noFallback'))}
        </div>
        <p className="field-hint">{t('modelOptions.rolesHint')}</p>
      </fieldset>
      <fieldset className="option-group">
        <legend>{t('modelOptions.aliases')}</legend>
        <div className="option-row">
          {MODEL_ALIASES.map((alias) => modelField(alias, alias, t('modelOptions.mainModel')))}
        </div>
      </fieldset>
      {model && <OverrideFields model={model} listed={listed} options={options} onChange={onChange} />}
      <datalist id={listId}>
        {[...listed, ...ofOthers].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </datalist>
    </div>
  )
}
