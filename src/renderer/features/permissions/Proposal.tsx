import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { FileProposal, PermissionQuestion, Proposal } from '#contract/questions'
import type { RestorePreview } from '#contract/restores'
import { DiffView } from '../../ui/editor/DiffView'
import { ExactText, type Span } from '../../ui/ExactText'
import { LineCounts } from '../../ui/LineCounts'
import { linesToShow, RestoreNotes, RestorePath, RestoreRemarks } from '../../ui/Restore'

const MAX_LINES = 200

function UndoProposal({ preview }: { preview: RestorePreview }): ReactNode {
  const { t } = useTranslation()
  const unlisted = preview.items.length - MAX_LINES
  return (
    <>
      <ul className="proposal-box" tabIndex={0}>
        {linesToShow(preview.items, MAX_LINES).map((item) => (
          <li key={item.id}>
            <p className="proposal-line">
              <RestorePath item={item} />
              <span className="figures muted">
                {t(`rewind.action.${item.obstacle || item.uncertain ? 'leave' : item.action}`)}
              </span>
            </p>
            <RestoreRemarks item={item} />
          </li>
        ))}
        {unlisted > 0 && <li className="muted">{t('rewind.more', { count: unlisted })}</li>}
      </ul>
      <RestoreNotes preview={preview} />
    </>
  )
}

type Title = Proposal['kind'] | 'background' | 'outside' | 'backgroundOutside' | 'create' | 'delete'

export function proposalTitle(proposal: Proposal, leavesSandbox: boolean): Title {
  if (proposal.kind === 'command' && leavesSandbox)
    return proposal.background ? 'backgroundOutside' : 'outside'
  if (proposal.kind === 'command') return proposal.background ? 'background' : 'command'
  if (proposal.kind !== 'edit') return proposal.kind
  if (proposal.diff.kind !== 'text') return 'edit'
  return proposal.diff.before === null ? 'create' : proposal.diff.after === null ? 'delete' : 'edit'
}

/** A file that is only moved has no diff. */
function hasDiff({ movedFrom, added, removed }: FileProposal): boolean {
  return !movedFrom || added + removed > 0
}

type OnDrawn = (path: string) => void

/** Diffs are drawn some time after their question appears, and nothing may be allowed before that. */
export function useDrawnDiffs({ id, proposal }: PermissionQuestion): { isDrawn: boolean; onDrawn: OnDrawn } {
  const [drawn, setDrawn] = useState<string[]>([])
  const files = proposal.kind === 'patch' ? proposal.files : proposal.kind === 'edit' ? [proposal] : []
  return {
    isDrawn: files.filter(hasDiff).every(({ diff }) => drawn.includes(id + diff.path)),
    onDrawn: (path) => setDrawn((before) => [...before, id + path]),
  }
}

function FileChange(file: FileProposal & { isLabelled?: boolean; onDrawn: OnDrawn }): ReactNode {
  const { diff, added, removed, movedFrom, isLabelled, onDrawn } = file
  const { t } = useTranslation()
  const isText = diff.kind === 'text'
  const label = isText && diff.before === null ? 'created' : isText && diff.after === null ? 'deleted' : null
  return (
    <>
      <p className="proposal-line">
        <span>
          {movedFrom && (
            <>
              <ExactText text={movedFrom} /> →{' '}
            </>
          )}
          <ExactText text={diff.path} />
          {isLabelled && label && <span className="muted"> · {t(`permission.file.${label}`)}</span>}
        </span>{' '}
        <LineCounts added={added} removed={removed} />
      </p>
      {hasDiff(file) && <DiffView diff={diff} onDrawn={() => onDrawn(diff.path)} />}
    </>
  )
}

function CommandProposal({
  command,
  cwd,
  description,
  marks,
}: Extract<Proposal, { kind: 'command' }> & { marks: Span[] }): ReactNode {
  const { t } = useTranslation()
  const lines = command.split('\n').length
  return (
    <>
      {description && (
        <p className="truncate" title={description}>
          {description}
        </p>
      )}
      {(cwd !== '.' || lines > 1) && (
        <p className="proposal-line muted">
          <span>
            {cwd !== '.' && (
              <>
                {t('permission.folder')} <ExactText text={cwd} />
              </>
            )}
          </span>
          {/* Blank lines could push the rest of a command out of view. */}
          {lines > 1 && <span className="figures needs-you">{t('common.lines', { count: lines })}</span>}
        </p>
      )}
      <div className="proposal-box proposal-command" tabIndex={0}>
        <ExactText text={command} marks={marks} />
      </div>
    </>
  )
}

function TextBox(props: { text: string; marks?: Span[] }): ReactNode {
  return (
    <div className="proposal-box" tabIndex={0}>
      <ExactText {...props} />
    </div>
  )
}

interface ProposalViewProps {
  proposal: Proposal
  marks: Span[]
  onDrawn: OnDrawn
}

export function ProposalView({ proposal, marks, onDrawn }: ProposalViewProps): ReactNode {
  switch (proposal.kind) {
    case 'command':
      return <CommandProposal {...proposal} marks={marks} />
    case 'undo':
      return <UndoProposal preview={proposal.preview} />
    case 'read':
      return <TextBox text={proposal.path} />
    case 'address': {
      const { href, host, protocol } = new URL(proposal.url)
      const start = href.indexOf(host, protocol.length)
      return <TextBox text={href} marks={[{ start, end: start + host.length }]} />
    }
    case 'host':
      return (
        <>
          <TextBox text={proposal.host} />
          <p className="truncate muted" title={proposal.command}>
            <ExactText text={proposal.command} />
          </p>
        </>
      )
    case 'call':
      return (
        <>
          <p>
            <ExactText text={proposal.tool} />
          </p>
          <TextBox text={proposal.input} />
        </>
      )
    case 'edit':
      return <FileChange {...proposal} onDrawn={onDrawn} />
    case 'patch':
      return (
        <div className="proposal-files" tabIndex={0}>
          {proposal.files.map((file) => (
            <div key={file.diff.path}>
              <FileChange {...file} isLabelled onDrawn={onDrawn} />
            </div>
          ))}
        </div>
      )
  }
}
