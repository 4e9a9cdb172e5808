import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Proposal } from '#contract/questions'
import { DiffView } from '../../ui/DiffView'
import { ExactText } from '../../ui/ExactText'
import { LineCounts } from '../../ui/LineCounts'
import type { Span } from '../../ui/marked-parts'
import { UndoProposal } from './UndoProposal'

export function proposalTitle(
  proposal: Proposal,
  leavesSandbox: boolean,
):
  | 'command'
  | 'background'
  | 'outside'
  | 'backgroundOutside'
  | 'create'
  | 'edit'
  | 'read'
  | 'address'
  | 'undo'
  | 'call' {
  if (proposal.kind === 'command' && leavesSandbox)
    return proposal.background ? 'backgroundOutside' : 'outside'
  if (proposal.kind === 'command') return proposal.background ? 'background' : 'command'
  if (proposal.kind !== 'edit') return proposal.kind
  return proposal.diff.kind === 'text' && proposal.diff.before === null ? 'create' : 'edit'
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
        <p className=" truncate" title={description}>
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

export function ProposalView({ proposal, marks }: { proposal: Proposal; marks: Span[] }): ReactNode {
  switch (proposal.kind) {
    case 'command':
      return <CommandProposal {...proposal} marks={marks} />
    case 'undo':
      return <UndoProposal preview={proposal.preview} />
    case 'read':
      return (
        <div className="proposal-box" tabIndex={0}>
          <ExactText text={proposal.path} />
        </div>
      )
    case 'address': {
      const { href, host, protocol } = new URL(proposal.url)
      const start = href.indexOf(host, protocol.length)
      return (
        <div className="proposal-box" tabIndex={0}>
          <ExactText text={href} marks={[{ start, end: start + host.length }]} />
        </div>
      )
    }
    case 'call':
      return (
        <>
          <p>
            <ExactText text={proposal.tool} />
          </p>
          <div className="proposal-box" tabIndex={0}>
            <ExactText text={proposal.input} />
          </div>
        </>
      )
    case 'edit':
      return (
        <>
          <p className="proposal-line">
            <ExactText text={proposal.diff.path} />{' '}
            <LineCounts added={proposal.added} removed={proposal.removed} />
          </p>
          <DiffView diff={proposal.diff} />
        </>
      )
  }
}
