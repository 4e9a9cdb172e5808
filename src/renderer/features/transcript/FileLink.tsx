import './file-link.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/session/conversation'
import { openFile } from '../../state/core/panel'
import { useQuery } from '../../state/core/query'
import { useShownSession } from '../../state/session/sessions'
import type { PathReference } from './links'

interface LinkProps {
  to: PathReference
  children: ReactNode
}

function FoundLink({ to: { path, line }, children }: LinkProps): ReactNode {
  const { t } = useTranslation()
  return (
    <a
      className="file-link"
      href={`#${path}`}
      title={t('files.open', { path })}
      draggable={false}
      onAuxClick={(event) => event.preventDefault()}
      onClick={(event) => {
        event.preventDefault()
        // The link may be inside a line that unfolds, or inside another link.
        event.stopPropagation()
        openFile(path, line)
      }}
    >
      {children}
    </a>
  )
}

function PossibleLink({ to, children }: LinkProps): ReactNode {
  const session = useShownSession()
  const changeCount = useConversation(({ transcript }) => transcript.changeCount)
  const found = useQuery('files.locate', session && { ...session, path: to.path }, changeCount)
  const path = found?.ok ? found.value : null
  return path === null ? children : <FoundLink to={{ ...to, path }}>{children}</FoundLink>
}

/**
 * Makes its children open a file in the panel, if the file exists. Otherwise they are shown as they are.
 * Every code span is one, so this part has no hooks.
 */
export function FileLink({ to, children }: { to: PathReference | null; children: ReactNode }): ReactNode {
  return to ? <PossibleLink to={to}>{children}</PossibleLink> : children
}
