import './changes.css'
import { FileDiff } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ChangedFile } from '#contract/commands'
import type { Reply } from '../../state/bridge'
import { useConversation } from '../../state/conversation'
import { useQuery } from '../../state/query'
import type { SessionRef } from '../../state/sessions'
import { DiffView } from '../../ui/DiffView'
import { LineCounts } from '../../ui/LineCounts'
import { Loaded } from '../../ui/Loaded'
import { Placeholder } from '../../ui/Placeholder'

function useChangeCount(): number {
  return useConversation(({ transcript }) => transcript.changeCount)
}

export function useChanges(session: SessionRef): Reply<'session.changes'> | null {
  const loaded = useConversation((conversation) => conversation.loaded)
  return useQuery('session.changes', loaded ? session : null, useChangeCount())
}

function ChangedFiles({ session, files }: { session: SessionRef; files: ChangedFile[] }): ReactNode {
  const { t } = useTranslation()
  const [chosen, setChosen] = useState<string | null>(null)
  const shown = files.find((file) => file.path === chosen) ?? files[0]
  const diff = useQuery('session.diff', shown ? { ...session, path: shown.path } : null, useChangeCount())

  if (!shown) {
    return (
      <Placeholder icon={FileDiff} title={t('changes.emptyTitle')}>
        <p>{t('changes.emptyBody')}</p>
      </Placeholder>
    )
  }
  return (
    <>
      <ul className="changed-files" aria-label={t('changes.files')}>
        {files.map((file) => (
          <li key={file.path}>
            <button
              type="button"
              aria-current={file === shown}
              title={file.path}
              onClick={() => setChosen(file.path)}
            >
              <code className="truncate">
                <bdi>{file.path}</bdi>
              </code>{' '}
              {file.created && <span className="muted figures">{t('changes.created')}</span>}{' '}
              <LineCounts added={file.added} removed={file.removed} />
            </button>
          </li>
        ))}
      </ul>
      <Loaded reply={diff}>{(value) => <DiffView fill diff={value} />}</Loaded>
    </>
  )
}

export function Changes({
  session,
  changes,
}: {
  session: SessionRef
  changes: Reply<'session.changes'> | null
}): ReactNode {
  return <Loaded reply={changes}>{(files) => <ChangedFiles session={session} files={files} />}</Loaded>
}
