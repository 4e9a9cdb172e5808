import './menu.css'
import './model-list.css'
import { Command } from 'cmdk'
import { Check, Star } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Provider, ProviderModels } from '#contract/model-commands'
import { ENVIRONMENT_PROVIDER, formatModelRef, parseModelRef, qualifyModel } from '#contract/model-refs'
import { ListNote } from './PickList'

const MAX_LISTED = 200
/** A favourite is listed twice, and each item needs a value of its own. No provider's name starts with this mark. */
const FAVOURITE_MARK = '*'

interface Choice {
  provider: Provider
  model: string
  ref: string
}

interface ModelListProps {
  providers: Provider[]
  lists: Record<string, ProviderModels | undefined>
  /** `PROVIDER::MODEL`, as are the models that the callbacks get. */
  current: string
  onPick: (model: string) => void
  onFavourite: (model: string, isFavourite: boolean) => void
}

function isFavourite({ provider, model }: Choice): boolean {
  return provider.favourites.includes(model)
}

/** The environment's provider is not saved, so it cannot keep favourites. */
function canBeFavourite({ provider }: Choice): boolean {
  return provider.name !== ENVIRONMENT_PROVIDER
}

/** Every word has to occur in the provider's name or the model's id. An exact id comes first. */
function findChoices(provider: Provider, ids: string[], typed: string): Choice[] {
  const words = typed.toLowerCase().split(/\s+/)
  return [...new Set(ids)]
    .map((model) => ({ provider, model, ref: formatModelRef(provider.name, model) }))
    .filter(({ model, ref }) => model && words.every((word) => ref.toLowerCase().includes(word)))
    .sort((one, other) => Number(other.model === typed) - Number(one.model === typed))
}

function ProviderNote({ list, hidden }: { list: ProviderModels | undefined; hidden: number }): ReactNode {
  const { t } = useTranslation()
  if (hidden > 0) return <ListNote>{t('picker.more', { count: hidden })}</ListNote>
  if (!list) return <ListNote>{t('model.listing')}</ListNote>
  if (!list.failure) return null
  return <ListNote>{t('picker.unlisted', { cause: t(`failure.${list.failure.kind}.title`) })}</ListNote>
}

/** The models of all providers, with search and favourites. It also accepts an id that is not listed. */
export function ModelList({ providers, lists, current, onPick, onFavourite }: ModelListProps): ReactNode {
  const { t } = useTranslation()
  const [search, setSearch] = useState('')
  const [highlighted, setHighlighted] = useState('')
  const typed = search.trim()
  const own = parseModelRef(current)
  const groups = providers
    .toSorted((one, other) => Number(other.name === own.provider) - Number(one.name === own.provider))
    .map((provider) => {
      const { name, model, favourites } = provider
      const ids = [
        name === own.provider ? own.model : '',
        model,
        ...favourites,
        ...(lists[name]?.models ?? []),
      ]
      return { provider, choices: findChoices(provider, ids, typed) }
    })
  const all = groups.flatMap(({ choices }) => choices)
  const favourites = all.filter(isFavourite)
  const typedRef = qualifyModel(groups[0]?.provider.name ?? '', typed)
  const offersTyped =
    /^\S+$/.test(typed) && !all.some(({ model, ref }) => model === typed || ref === typedRef)

  function toggle(choice: Choice | undefined): void {
    if (choice && canBeFavourite(choice)) onFavourite(choice.ref, !isFavourite(choice))
  }

  const item = (choice: Choice, mark: string): ReactNode => (
    <Command.Item
      key={choice.ref}
      className="menu-item model-choice"
      value={mark + choice.ref}
      onSelect={() => onPick(choice.ref)}
    >
      <code className="truncate" title={choice.model}>
        {choice.model}
      </code>
      {choice.ref === current && <Check size={14} aria-hidden />}
      {mark && providers.length > 1 && <span className="menu-aside truncate">{choice.provider.name}</span>}
      {canBeFavourite(choice) && (
        // An option cannot hold a button, so the keyboard has a shortcut for this.
        <span
          className="model-star"
          data-on={isFavourite(choice)}
          title={t(isFavourite(choice) ? 'picker.unfavourite' : 'picker.favourite')}
          aria-hidden
          onMouseDown={(event) => event.preventDefault()}
          onClick={(event) => {
            event.stopPropagation()
            toggle(choice)
          }}
        >
          <Star size={14} />
        </span>
      )}
    </Command.Item>
  )

  return (
    <Command
      label={t('model.search')}
      shouldFilter={false}
      loop
      vimBindings={false}
      value={highlighted}
      onValueChange={setHighlighted}
      onKeyDown={(event) => {
        if (event.key !== 'Enter' || !event.shiftKey) return
        event.preventDefault()
        toggle(all.find(({ ref }) => highlighted === ref || highlighted === FAVOURITE_MARK + ref))
      }}
    >
      <Command.Input
        className="menu-input"
        placeholder={t('model.search')}
        value={search}
        onValueChange={setSearch}
      />
      <Command.List className="menu-list" label={t('palette.results')}>
        {favourites.length > 0 && (
          <Command.Group heading={t('picker.favourites')}>
            {favourites.map((choice) => item(choice, FAVOURITE_MARK))}
          </Command.Group>
        )}
        {groups.map(
          ({ provider: { name }, choices }) =>
            choices.length > 0 && (
              <Command.Group
                key={name}
                heading={name === ENVIRONMENT_PROVIDER ? t('providers.environment') : name}
              >
                {choices.slice(0, MAX_LISTED).map((choice) => item(choice, ''))}
                <ProviderNote list={lists[name]} hidden={choices.length - MAX_LISTED} />
              </Command.Group>
            ),
        )}
        {offersTyped && (
          <Command.Item className="menu-item" value={typedRef} onSelect={() => onPick(typedRef)}>
            <span className="truncate">{t('model.useTyped', { model: typed })}</span>
            {providers.length > 1 && (
              <span className="menu-aside truncate">{parseModelRef(typedRef).provider}</span>
            )}
          </Command.Item>
        )}
        {all.length === 0 && !offersTyped && <ListNote>{t('picker.noMatch')}</ListNote>}
      </Command.List>
      {all.some(canBeFavourite) && <p className="menu-note model-list-hint">{t('picker.hint')}</p>}
    </Command>
  )
}
