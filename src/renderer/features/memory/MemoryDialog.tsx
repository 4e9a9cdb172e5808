import './memory.css'
import { type ReactNode, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { type InstructionFile, MEMORY_INDEX, type MemoryFile, type MemoryView } from '#contract/memory'
import { useChanger, useQuery } from '../../state/core/query'
import { closeOverlay } from '../../state/core/view'
import { useConversation } from '../../state/session/conversation'
import { type Refused, request } from '../../state/core/bridge'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { relativeTo } from '../../ui/paths'
import { Size } from '../../ui/Size'
import { Switch } from '../../ui/Switch'
import { Output } from '../../ui/Output'

interface MemoryEditorProps {
  root: string
  name: string
  onDone: () => void
}

function MemoryEditor({ root, name, onDone }: MemoryEditorProps): ReactNode {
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

interface InstructionListProps {
  root: string
  files: InstructionFile[]
  onApprove: (real: string) => void
}

function InstructionList({ root, files, onApprove }: InstructionListProps): ReactNode {
  const { t } = useTranslation()
  return (
    <section aria-label={t('instructions.title')}>
      <header>
        <h3>{t('instructions.title')}</h3>
        <p className="small-print muted">{t(files.length > 0 ? 'instructions.hint' : 'instructions.none')}</p>
      </header>
      {files.length > 0 && (
        <ul className="memory-list">
          {files.map(({ file, real, scope, waitsFor, problem }, index) => (
            <li key={index}>
              <div>
                {/* An approval is for where a link leads, so that is what is shown. */}
                <ExactText text={relativeTo(root, problem === 'outside' ? real : file)} />
                {problem && <p className="small-print needs-you">{t(`instructions.problem.${problem}`)}</p>}
                {waitsFor && (
                  <p className="small-print muted">
                    {t('instructions.waits', { globs: waitsFor.join(', ') })}
                  </p>
                )}
              </div>
              {problem === 'outside' ? (
                <Button aria-description={real} onClick={(event) => event.detail <= 1 && onApprove(real)}>
                  {t('instructions.approve')}
                </Button>
              ) : (
                <span className="small-print muted">{t(`instructions.scope.${scope}`)}</span>
              )}
            </li>
          ))}
        </ul>
      )}
    </section>
  )
}

interface MemorySectionProps {
  view: MemoryView
  onToggle: (isOn: boolean) => void
  onEdit: (name: string) => void
}

function MemorySection({ view, onToggle, onEdit }: MemorySectionProps): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const { isOn, isFixed, folder, files, inherited } = view
  const hasIndex = files.some(({ name }) => name === MEMORY_INDEX)
  return (
    <section aria-label={t('memory.auto')}>
      <div className="switch-row">
        <div>
          <h3>
            <label htmlFor={id}>{t('memory.auto')}</label>
          </h3>
          <p className="small-print muted">
            {t(isFixed ? 'memory.fixed' : isOn ? 'memory.on' : 'memory.off')}
          </p>
        </div>
        <Switch id={id} checked={isOn} disabled={isFixed} onCheckedChange={onToggle} />
      </div>
      <ul className="memory-list">
        {[...(hasIndex ? [] : [{ name: MEMORY_INDEX, bytes: null }]), ...files].map(({ name, bytes }) => (
          <li key={name}>
            <code>{name}</code>
            <span className="small-print muted" title={(bytes === null && inherited) || undefined}>
              {bytes === null ? t(inherited ? 'memory.inherited' : 'memory.empty') : <Size bytes={bytes} />}
            </span>
            <Button variant="quiet" aria-description={name} onClick={() => onEdit(name)}>
              {t('memory.edit')}
            </Button>
          </li>
        ))}
      </ul>
      <code className="memory-folder muted">{folder}</code>
    </section>
  )
}

export function MemoryDialog({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const [edits, setEdits] = useState(0)
  const [editing, setEditing] = useState<string | null>(null)
  const { change, refusal } = useChanger(reload)
  const changeCount = useConversation(({ transcript }) => transcript.changeCount)
  const reply = useQuery('memory.view', { root }, `${edits} ${changeCount}`)

  function reload(): void {
    setEditing(null)
    setEdits((count) => count + 1)
  }

  if (editing) return <MemoryEditor root={root} name={editing} onDone={reload} />
  return (
    <Modal title={t('memory.title')} onClose={closeOverlay}>
      <div className="memory">
        <Loaded reply={reply}>
          {(view) => (
            <>
              <MemorySection
                view={view}
                onEdit={setEditing}
                onToggle={(isOn) => void change('memory.setOn', { root, isOn })}
              />
              <InstructionList
                root={root}
                files={view.instructions}
                onApprove={(real) => void change('instructions.approve', { root, real })}
              />
            </>
          )}
        </Loaded>
        <InlineRefusal refusal={refusal} />
      </div>
    </Modal>
  )
}
