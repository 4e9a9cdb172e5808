import { CircleAlert } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandReply } from '#contract/commands'
import type { ExtensionProblem, Listing, Origin } from '#contract/extensions'
import { recallTrust } from '../../state/core/trust'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { TextInput } from '../../ui/Form'
import { Loaded } from '../../ui/Loaded'
import { relativeTo } from '../../ui/paths'

function ExtensionProblems({ root, problems }: { root: string; problems: ExtensionProblem[] }): ReactNode {
  const { t } = useTranslation()
  if (problems.length === 0) return null
  function reviewTrust(): void {
    closeOverlay()
    recallTrust(root)
  }
  return (
    <ul className="extension-problems" aria-label={t('extensions.problems')}>
      {problems.map(({ file, kind, detail }, index) => (
        <li key={index}>
          <CircleAlert size={14} aria-hidden />
          <div>
            <code>{relativeTo(root, file)}</code>
            <p className="small-print muted">{t(`extensions.problem.${kind}`, { detail })}</p>
          </div>
          {kind === 'untrusted' && <Button onClick={reviewTrust}>{t('extensions.reviewTrust')}</Button>}
        </li>
      ))}
    </ul>
  )
}

interface ExtensionRowProps {
  name: string
  origin?: Origin
  /** Beside the name: a state or a count. */
  state?: ReactNode
  actions?: ReactNode
  /** Under the name. */
  children?: ReactNode
}

/** One item of an `extension-list`. */
export function ExtensionRow({ name, origin, state, actions, children }: ExtensionRowProps): ReactNode {
  const { t } = useTranslation()
  return (
    <li aria-label={name}>
      <div className="extension-head">
        <code className="truncate">{name}</code>
        {origin && (
          <span className="extension-origin" title={origin.file ?? undefined}>
            {t(`extensions.scope.${origin.scope}`, { plugin: origin.plugin })}
          </span>
        )}
        <span className="extension-state small-print muted">{state}</span>
        {actions}
      </div>
      {children && <div className="extension-detail small-print muted">{children}</div>}
    </li>
  )
}

/** What is built in is described in the window's language. */
export function Description({
  name,
  origin,
  text,
}: {
  name: string
  origin: Origin
  text: string
}): ReactNode {
  const { t } = useTranslation()
  return (
    <p className="extension-description">{origin.scope === 'built-in' ? t(`builtIn.${name}`, text) : text}</p>
  )
}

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

/** Needs a second click to confirm. Moving the focus away cancels. */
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

export interface FieldProps {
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
        <TextInput pattern={pattern} title={shared.placeholder} {...shared} onChange={onChange} />
      )}
    </label>
  )
}
