import './memory.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import { type InstructionFile, MEMORY_INDEX, type MemoryFile, type MemoryView } from '#contract/memory'
import { type Changer, useChanger, useQuery } from '../../state/core/query'
import { useSavedIn } from '../../state/core/saved-in'
import { defineDrafts, useDraft, useDraftNames } from '../../state/core/drafts'
import { useConversation } from '../../state/session/conversation'
import { type Refused, type Reply, request } from '../../state/core/bridge'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { ExactText } from '../../ui/ExactText'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded } from '../../ui/Loaded'
import { Confirmation, Modal } from '../../ui/Modal'
import { relativeTo } from '../../ui/paths'
import { Size } from '../../ui/Size'
import { SwitchRow } from '../../ui/Switch'
import { Output } from '../../ui/Output'

/** By project and file name. */
const edits = defineDrafts('memory', z.string())

interface MemoryEditorProps {
  root: string
  name: string
  onDone: () => void
}

function MemoryForm({ root, name, opened, onDone }: MemoryEditorProps & { opened: MemoryFile }): ReactNode {
  const { t } = useTranslation()
  const [file, setFile] = useState(opened)
  const draft = useDraft(edits, [root, name], file.text)
  const [isDeleting, setDeleting] = useState(false)
  const [refusal, setRefusal] = useState<Refused>()

  async function change(text: string | null): Promise<void> {
    const at = { root, name, hash: file.hash }
    const reply = await (text === null
      ? request('memory.delete', at)
      : request('memory.save', { ...at, text }))
    if (reply.ok) {
      draft.discard()
      return onDone()
    }
    const now = reply.code === 'file-changed' ? await request('memory.read', { root, name }) : reply
    if (now.ok) setFile(now.value)
    // An outdated draft has a message of its own.
    setRefusal(now.ok && draft.isEdited ? undefined : reply)
  }

  return (
    <>
      <p className="small-print muted">{t(name === MEMORY_INDEX ? 'memory.index' : 'memory.topic')}</p>
      <textarea
        className="input"
        aria-label={name}
        autoFocus
        spellCheck={false}
        value={draft.value}
        onChange={(event) => draft.set(event.target.value)}
      />
      {draft.isOutdated && (
        <div role="alert" className="memory-newer">
          <p className="needs-you">{t('memory.changed')}</p>
          <Output text={file.text} />
        </div>
      )}
      <InlineRefusal refusal={refusal} />
      {/* The newer text is on screen, and the button says that it is replaced. */}
      <DraftNote draft={{ ...draft, isOutdated: false }} />
      <div className="actions actions-end">
        {file.hash !== null && (
          <Button variant="quiet" className="memory-delete" onClick={() => setDeleting(true)}>
            {t('memory.delete')}
          </Button>
        )}
        <Button onClick={onDone}>{t('common.cancel')}</Button>
        <Button variant="primary" onClick={({ detail }) => detail < 2 && void change(draft.value)}>
          {t(draft.isOutdated ? 'memory.replace' : 'common.save')}
        </Button>
      </div>
      {isDeleting && (
        <Confirmation
          title={t('memory.askDelete', { name })}
          action={t('memory.delete')}
          onConfirm={() => void change(null)}
          onClose={() => setDeleting(false)}
        />
      )}
    </>
  )
}

function MemoryEditor(props: MemoryEditorProps): ReactNode {
  const { root, name, onDone } = props
  const reply = useQuery('memory.read', { root, name })
  return (
    <Modal title={name} onClose={onDone}>
      <div className="memory-editor">
        <Loaded reply={reply}>{(opened) => <MemoryForm {...props} opened={opened} />}</Loaded>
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
    <>
      <p className="small-print muted">{t(files.length > 0 ? 'instructions.hint' : 'instructions.none')}</p>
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
    </>
  )
}

function useMemory(root: string): Changer & { reply: Reply<'memory.view'> | null; reload: () => void } {
  const [reloads, setReloads] = useState(0)
  const reload = (): void => setReloads((count) => count + 1)
  const changeCount = useConversation(({ transcript }) => transcript.changeCount)
  return {
    ...useChanger(reload),
    reload,
    reply: useQuery('memory.view', { root }, `${reloads} ${changeCount}`),
  }
}

export function Instructions({ root }: { root: string }): ReactNode {
  const { reply, change, refusal } = useMemory(root)
  const approve = (real: string): void => void change('instructions.approve', { root, real })
  return (
    <>
      <Loaded reply={reply}>
        {({ instructions }) => <InstructionList root={root} files={instructions} onApprove={approve} />}
      </Loaded>
      <InlineRefusal refusal={refusal} />
    </>
  )
}

interface MemoryFilesProps {
  root: string
  view: MemoryView
  onEdit: (name: string) => void
}

function MemoryFiles({ root, view: { folder, files, inherited }, onEdit }: MemoryFilesProps): ReactNode {
  const { t } = useTranslation()
  const drafted = useDraftNames(edits, root)
  const sizes = new Map(files.map(({ name, bytes }) => [name, bytes]))
  return (
    <>
      <ul className="memory-list">
        {[...new Set([MEMORY_INDEX, ...sizes.keys(), ...drafted])].map((name) => {
          const bytes = sizes.get(name)
          return (
            <li key={name}>
              <code>{name}</code>
              {drafted.includes(name) && <span className="tag">{t('draft.tag')}</span>}
              <span className="small-print muted" title={(bytes === undefined && inherited) || undefined}>
                {bytes === undefined ? (
                  t(inherited ? 'memory.inherited' : 'memory.empty')
                ) : (
                  <Size bytes={bytes} />
                )}
              </span>
              <Button variant="quiet" aria-description={name} onClick={() => onEdit(name)}>
                {t('memory.edit')}
              </Button>
            </li>
          )
        })}
      </ul>
      <code className="memory-folder muted">{folder}</code>
    </>
  )
}

export function AutoMemory({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const { reply, change, refusal, reload } = useMemory(root)
  const [editing, setEditing] = useState<string | null>(null)
  const savedIn = useSavedIn('local')

  function closeEditor(): void {
    setEditing(null)
    reload()
  }

  return (
    <>
      <Loaded reply={reply}>
        {(view) => (
          <>
            <SwitchRow
              aria-label={t('memory.auto')}
              label={t(view.isFixed ? 'memory.fixed' : view.isOn ? 'memory.on' : 'memory.off')}
              hint={savedIn}
              checked={view.isOn}
              disabled={view.isFixed}
              onCheckedChange={(isOn) => void change('memory.setOn', { root, isOn })}
            />
            <MemoryFiles root={root} view={view} onEdit={setEditing} />
          </>
        )}
      </Loaded>
      <InlineRefusal refusal={refusal} />
      {editing && <MemoryEditor root={root} name={editing} onDone={closeEditor} />}
    </>
  )
}
