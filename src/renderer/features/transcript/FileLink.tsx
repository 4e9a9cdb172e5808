import './file-link.css'
import type { ComponentProps, ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/session/conversation'
import { openFile } from '../../state/core/panel'
import { useQuery } from '../../state/core/query'
import { useShownSession } from '../../state/session/sessions'
import type { PathReference } from './links'

interface AnchorProps extends Pick<ComponentProps<'a'>, 'className' | 'href' | 'title' | 'children'> {
  open: () => void
}

/** A link that calls `open`, and never navigates the window. */
export function Anchor({ open, ...props }: AnchorProps): ReactNode {
  return (
    <a
      {...props}
      draggable={false}
      onAuxClick={(event) => event.preventDefault()}
      onClick={(event) => {
        event.preventDefault()
        // The link may be inside a line that unfolds, or inside another link.
        event.stopPropagation()
        open()
      }}
    />
  )
}

function PossibleLink({ to, children }: { to: PathReference; children: ReactNode }): ReactNode {
  const { t } = useTranslation()
  const session = useShownSession()
  const changeCount = useConversation(({ transcript }) => transcript.changeCount)
  const found = useQuery('files.locate', session && { ...session, path: to.path }, changeCount)
  const path = found?.ok ? found.value : null
  if (path === null) return children
  return (
    <Anchor
      className="file-link"
      href={`#${path}`}
      title={t('files.open', { path })}
      open={() => openFile(path, to.line)}
    >
      {children}
    </Anchor>
  )
}

/**
 * Makes its children open a file in the panel, if the file exists. Otherwise they are shown as they are.
 * Every code span is one, so this part has no hooks.
 */
export function FileLink({ to, children }: { to: PathReference | null; children: ReactNode }): ReactNode {
  return to ? <PossibleLink to={to}>{children}</PossibleLink> : children
}
