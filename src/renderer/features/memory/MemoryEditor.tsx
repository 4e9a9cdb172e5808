import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { MEMORY_INDEX, type MemoryFile } from '#contract/memory'
import { type Refused, request } from '../../state/core/bridge'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Output } from '../../ui/Output'

interface MemoryEditorProps {
  root: string
  name: string
  onDone: () => void
}

export function MemoryEditor({ root, name, onDone }: MemoryEditorProps): ReactNode {
  const { t } = useTranslation()
  const opened = useQuery('memory.read', { root, name })
  const [draft, setDraft] = useState<string | null>(null)
  /** The file as someone else has written it since it was opened. */
  const [newer, setNewer] = useState<MemoryFile | null>(null)
  const [asking, setAsking] = useState<'delete' | 'discard' | null>(null)
  const [refusal, setRefusal] = useState<Refused>()

  async function change(file: MemoryFile, text: string | null): Promise<void> {
    const at = { root, name, hash: (newer ?? file).hash }
    const reply = await (text === null
      ? request('memory.delete', at)
      : request('memory.save', { ...at, text }))
    if (reply.ok) return onDone()
    const now = reply.code === 'file-changed' ? await request('memory.read', { root, name }) : reply
    setAsking(null)
    setRefusal(now.ok ? undefined : now)
    if (now.ok) setNewer(now.value)
  }

  const isEdited = opened?.ok === true && draft !== null && draft !== opened.value.text
  const leave = (): void => (isEdited ? setAsking('discard') : onDone())
  const actions = (file: MemoryFile): ReactNode =>
    asking ? (
      <div key="asking" className="actions actions-end">
        <p role="alert">{t(`memory.ask.${asking}`, { name })}</p>
        <Button autoFocus onClick={() => setAsking(null)}>
          {t('memory.keep')}
        </Button>
        <Button variant="danger" onClick={() => (asking === 'delete' ? void change(file, null) : onDone())}>
          {t(`memory.${asking}`)}
        </Button>
      </div>
    ) : (
      <div className="actions actions-end">
        {file.hash !== null && (
          <Button variant="quiet" className="memory-delete" onClick={() => setAsking('delete')}>
            {t('memory.delete')}
          </Button>
        )}
        <Button onClick={leave}>{t('common.cancel')}</Button>
        <Button variant="primary" onClick={() => void change(file, draft ?? file.text)}>
          {t(newer ? 'memory.replace' : 'common.save')}
        </Button>
      </div>
    )

  return (
    <Modal title={name} onClose={leave}>
      <div className="memory memory-editor">
        <Loaded reply={opened}>
          {(file) => (
            <>
              <p className="small-print muted">
                {t(name === MEMORY_INDEX ? 'memory.index' : 'memory.topic')}
              </p>
              <textarea
                className="input"
                aria-label={name}
                autoFocus
                spellCheck={false}
                value={draft ?? file.text}
                onChange={(event) => setDraft(event.target.value)}
              />
              {newer && (
                <div role="alert" className="memory-newer">
                  <p className="needs-you">{t('memory.changed')}</p>
                  <Output text={newer.text} />
                </div>
              )}
              <InlineRefusal refusal={refusal} />
              {actions(file)}
            </>
          )}
        </Loaded>
      </div>
    </Modal>
  )
}
