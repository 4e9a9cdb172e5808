import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Origin } from '#contract/extensions'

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
