import '../../ui/menu.css'
import { File, Folder } from 'lucide-react'
import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { USER_COMMANDS } from '#contract/user-commands'
import { ListNote } from '../../ui/PickList'
import type { Completion, Suggestion } from './completion'

function SuggestionText({ suggestion }: { suggestion: Suggestion }): ReactNode {
  const { t } = useTranslation()
  if (suggestion.kind === 'file') {
    const Icon = suggestion.path.endsWith('/') ? Folder : File
    return (
      <>
        <Icon size={14} aria-hidden />
        <code className="truncate">{suggestion.path}</code>
      </>
    )
  }
  if (suggestion.kind === 'skill') {
    const { name, description, hint } = suggestion.skill
    return (
      <>
        <code className="completion-command">/{name}</code>{' '}
        <span className="truncate muted">{description}</span>{' '}
        <code className="menu-aside truncate">{hint}</code>
      </>
    )
  }
  const { name } = suggestion
  const { aliases = [] } = USER_COMMANDS[name]
  return (
    <>
      <code className="completion-command">/{name}</code>{' '}
      <span className="truncate muted">{t(`slash.${name}`)}</span>{' '}
      <code className="menu-aside truncate">{aliases.map((alias) => `/${alias}`).join(' ')}</code>
    </>
  )
}

interface CompletionMenuProps {
  id: string
  completion: Completion
  onPick: (suggestion: Suggestion) => void
}

export function CompletionMenu({ id, completion, onPick }: CompletionMenuProps): ReactNode {
  const { t } = useTranslation()
  const { suggestions, active, loading, setActive } = completion

  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: 'nearest' })
  }, [id, active])

  return (
    <div
      id={id}
      className="menu menu-list completion"
      role="listbox"
      tabIndex={0}
      aria-label={t('composer.suggestions')}
      aria-busy={loading}
      // The message box keeps the focus.
      onMouseDown={(event) => event.preventDefault()}
    >
      {suggestions.map((suggestion, index) => (
        <div
          key={index}
          id={`${id}-${index}`}
          className="menu-item"
          role="option"
          aria-selected={index === active}
          onMouseMove={() => index !== active && setActive(index)}
          onClick={() => onPick(suggestion)}
        >
          <SuggestionText suggestion={suggestion} />
        </div>
      ))}
      {suggestions.length === 0 && <ListNote>{t(loading ? 'common.loading' : 'composer.noFiles')}</ListNote>}
    </div>
  )
}
