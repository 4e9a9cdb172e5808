import './file-link.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/conversation'
import { openFile } from '../../state/panel'
import { useQuery } from '../../state/query'
import { useShownSession } from '../../state/sessions'
import type { PathReference } from './path-reference'

/** Makes its children open a file in the panel, if the file exists. Otherwise they are shown as they are. */
export function FileLink({ to, children }: { to: PathReference | null; children: ReactNode }): ReactNode {
  const { t } = useTranslation()
  const session = useShownSession()
  const changeCount = useConversation(({ transcript }) => (to ? transcript.changeCount : 0))
  const found = useQuery('files.locate', to && session ? { ...session, path: to.path } : null, changeCount)
  const path = found?.ok ? found.value : null
  if (path === null) return children

  return (
    <a
      className="file-link"
      href={`#${path}`}
      title={t('files.open', { path })}
      draggable={false}
      onAuxClick={(event) => event.preventDefault()}
      onClick={(event) => {
        event.preventDefault()
        // It may sit in a line that unfolds, or inside another link.
        event.stopPropagation()
        openFile(path, to?.line)
      }}
    >
      {children}
    </a>
  )
}
