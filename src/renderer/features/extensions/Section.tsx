import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandReply } from '#contract/commands'
import type { Listing } from '#contract/extensions'
import { Button } from '../../ui/Button'
import { Loaded } from '../../ui/Loaded'
import { ExtensionProblems } from './ExtensionProblems'

interface ListProps<Item> {
  root: string
  reply: CommandReply<Listing<Item>> | null
  /** What to do where there is nothing. */
  empty?: string
  children: (item: Item, index: number) => ReactNode
}

export function List<Item>({ root, reply, empty, children }: ListProps<Item>): ReactNode {
  return (
    <Loaded reply={reply}>
      {({ items, problems }) => (
        <>
          <ExtensionProblems root={root} problems={problems} />
          {items.length > 0 ? (
            <ul className="extension-list">{items.map(children)}</ul>
          ) : (
            <p className="pane-note">{empty}</p>
          )}
        </>
      )}
    </Loaded>
  )
}

export function Intro({ text, children }: { text: string; children?: ReactNode }): ReactNode {
  return (
    <div className="extension-intro">
      <p className="small-print muted">{text}</p>
      {children}
    </div>
  )
}

/** It takes a second click, and leaving the button takes the first back. */
export function RemoveButton({ name, onRemove }: { name: string; onRemove: () => void }): ReactNode {
  const { t } = useTranslation()
  const [isAsking, setAsking] = useState(false)
  return (
    <Button
      variant={isAsking ? 'danger' : 'quiet'}
      aria-description={name}
      onBlur={() => setAsking(false)}
      onClick={({ detail }) => (isAsking && detail < 2 ? onRemove() : setAsking(true))}
    >
      {t(isAsking ? 'extensions.removeForGood' : 'extensions.remove')}
    </Button>
  )
}

interface FieldProps {
  label: string
  value: string
  placeholder?: string
  pattern?: string
  required?: boolean
  /** For a text of several lines. */
  rows?: number
  autoFocus?: boolean
  onChange: (value: string) => void
}

export function Field({ label, rows, pattern, onChange, ...shared }: FieldProps): ReactNode {
  return (
    <label className="field">
      {label}
      {rows ? (
        <textarea
          className="input"
          rows={rows}
          spellCheck={false}
          {...shared}
          onChange={({ target }) => onChange(target.value)}
        />
      ) : (
        <input
          className="input"
          pattern={pattern}
          title={shared.placeholder}
          spellCheck={false}
          {...shared}
          onChange={({ target }) => onChange(target.value)}
        />
      )}
    </label>
  )
}
