import './menu.css'
import { Command } from 'cmdk'
import { Check } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'

/** A note in a list of choices. A screen reader skips anything there that is not an option. */
export function ListNote({ children }: { children: ReactNode }): ReactNode {
  return (
    <div className="menu-note" role="option" aria-selected={false} aria-disabled>
      {children}
    </div>
  )
}

const MAX_LISTED = 500

interface PickListProps {
  label: string
  current: string
  names: string[]
  onPick: (name: string) => void
}

/** A searchable list that also accepts a name which is not listed. */
export function PickList({ label, current, names, onPick }: PickListProps): ReactNode {
  const { t } = useTranslation()
  const [search, setSearch] = useState('')
  const typed = search.trim()
  const found = [...new Set([current, ...names])]
    .filter((name) => name && name.toLowerCase().includes(typed.toLowerCase()))
    .sort((a, b) => Number(b === typed) - Number(a === typed))
    .slice(0, MAX_LISTED)

  return (
    <Command label={label} shouldFilter={false} loop vimBindings={false}>
      <Command.Input className="menu-input" placeholder={label} value={search} onValueChange={setSearch} />
      <Command.List className="menu-list" label={t('palette.results')}>
        {found.map((name) => (
          <Command.Item key={name} className="menu-item" value={name} onSelect={() => onPick(name)}>
            <code className="truncate">{name}</code>
            {name === current && <Check className="menu-current" size={14} aria-hidden />}
          </Command.Item>
        ))}
        {typed && !found.includes(typed) && (
          <Command.Item key={typed} className="menu-item" value={typed} onSelect={() => onPick(typed)}>
            <span className="truncate">{t('model.useTyped', { model: typed })}</span>
          </Command.Item>
        )}
      </Command.List>
    </Command>
  )
}
