import { ExternalLink, X } from 'lucide-react'
import { lazy, type ReactNode, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { Content } from '#contract/review'
import { shortcutLabel } from '../../state/core/app-state'
import { useEditedFile } from '../../state/review/edits'
import { useFileContent } from '../../state/review/encodings'
import { endLineRequest, openInEditor, setPanelView, usePanel } from '../../state/core/panel'
import type { SessionRef } from '../../state/session/sessions'
import { IconButton } from '../../ui/Button'
import { ContentView } from '../../ui/editor/ContentView'
import { FilePane } from '../../ui/editor/FilePane'
import { loadMonaco } from '../../ui/editor/load-monaco'
import { Loaded } from '../../ui/Loaded'
import { EncodingNote, EncodingPicker } from './Encoding'

const MonacoEditor = lazy(() => loadMonaco(() => import('../../ui/editor/MonacoEditor')))

interface OpenFileProps {
  session: SessionRef
  path: string
}

function Read({
  session,
  path,
  content,
  version,
}: OpenFileProps & { content: Content; version: number }): ReactNode {
  const { t } = useTranslation()
  const edited = useEditedFile(session, path, content, version)
  const line = usePanel(({ lineRequest }) => (lineRequest?.path === path ? lineRequest.line : undefined))
  const cursorLine = useRef(1)

  const tools = (
    <>
      <EncodingPicker root={session.root} path={path} content={content} isUnsaved={edited.isUnsaved} />
      {content.kind !== 'absent' && (
        <IconButton
          icon={ExternalLink}
          label={t('files.openInEditor')}
          onClick={() => openInEditor(session, path, cursorLine.current)}
        />
      )}
      <IconButton
        icon={X}
        label={t('files.close')}
        onClick={() => setPanelView(session.sessionId, { opened: null })}
      />
    </>
  )

  return (
    <FilePane
      path={path}
      editing={edited}
      isGone={content.kind !== 'text'}
      saveKeys={shortcutLabel('S')}
      tools={tools}
    >
      {content.kind === 'text' && <EncodingNote root={session.root} path={path} content={content} />}
      {content.kind === 'text' && content.lossless && !content.editable && (
        <p className="file-note">{t('editing.readOnly')}</p>
      )}
      {edited.text === null ? (
        <div className="contents" tabIndex={0}>
          <div>
            <ContentView content={content} label={path} />
            {content.kind !== 'image' && (
              <p className="muted">
                {t(content.kind === 'absent' ? 'files.chooseAnother' : 'files.cannotShow')}
              </p>
            )}
          </div>
        </div>
      ) : (
        <MonacoEditor
          // Undo must not bring back the text as it read in another encoding.
          key={content.kind === 'text' ? content.encoding : null}
          path={path}
          text={edited.text}
          readOnly={!edited.isEditable}
          line={line}
          onLineShown={endLineRequest}
          onChange={edited.change}
          onSelect={(first) => (cursorLine.current = first)}
        />
      )}
    </FilePane>
  )
}

export function OpenFile({ session, path }: OpenFileProps): ReactNode {
  const { reply, version } = useFileContent(session, path)
  return (
    <Loaded reply={reply}>
      {(content) => <Read session={session} path={path} content={content} version={version} />}
    </Loaded>
  )
}
