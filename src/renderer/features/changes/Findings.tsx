import './findings.css'
import { ScanSearch } from 'lucide-react'
import { type ReactNode, useMemo, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { ReviewFinding } from '#contract/code-review'
import { locateExcerpt, splitForQuoting } from '#contract/excerpts'
import type { ChangedFile } from '#contract/review'
import { openFile } from '../../state/core/panel'
import { sendFindings } from '../../state/review/comments'
import { findCurrentLine, markFindings, useOpenFindings } from '../../state/review/findings'
import type { SessionRef } from '../../state/session/sessions'
import { FindingCard } from '../../ui/FindingCard'

export function isAbout({ path }: ReviewFinding, file: ChangedFile): boolean {
  return path === file.path || path === file.from
}

interface PlacedFinding {
  finding: ReviewFinding
  line: number
  isChanged: boolean
}

/** A file's open findings: those that have a line in `text`, and the others. */
export function useFileFindings(
  file: ChangedFile,
  text: string | null,
): { placed: PlacedFinding[]; unplaced: ReviewFinding[] } {
  const findings = useOpenFindings()
  return useMemo(() => {
    const own = findings.filter((finding) => isAbout(finding, file))
    const lines = text && own.length > 0 ? splitForQuoting(text) : null
    const placed = own.flatMap((finding) =>
      lines && finding.line && finding.excerpt
        ? { finding, ...locateExcerpt(lines, finding.line, finding.excerpt) }
        : [],
    )
    return { placed, unplaced: own.filter((finding) => !placed.some((one) => one.finding === finding)) }
  }, [findings, file, text])
}

interface FindingCommentProps {
  session: SessionRef
  finding: ReviewFinding
  note?: string
  onShow?: () => void
}

export function FindingComment({ session, finding, ...rest }: FindingCommentProps): ReactNode {
  const card = useRef<HTMLDivElement>(null)
  /** The card is about to go, and the keyboard's focus must not go with it. */
  function close(closing: Promise<void>): void {
    card.current
      ?.closest('.monaco-editor')
      ?.querySelector<HTMLElement>('[role="textbox"]')
      ?.focus({ preventScroll: true })
    void closing
  }
  return (
    <div ref={card} className="finding-comment">
      <FindingCard
        finding={finding}
        onSend={() => close(sendFindings(session, [finding]))}
        onMark={(state) => close(markFindings(session, [finding], state))}
        {...rest}
      />
    </div>
  )
}

interface FindingsProps {
  session: SessionRef
  findings: ReviewFinding[]
}

/** Findings on the shown file that have no line in it. */
export function FileFindings({ session, findings }: FindingsProps): ReactNode {
  const { t } = useTranslation()
  if (findings.length === 0) return null
  return (
    <div className="finding-list">
      {findings.map((finding) => (
        <FindingComment
          key={finding.id}
          session={session}
          finding={finding}
          note={finding.line ? t('review.noSuchLine', { line: finding.line }) : t('review.wholeFile')}
        />
      ))}
    </div>
  )
}

/** Findings on files that the scope does not list, or on no file. */
export function OtherFindings({ session, files }: { session: SessionRef; files: ChangedFile[] }): ReactNode {
  const { t } = useTranslation()
  const findings = useOpenFindings().filter((finding) => !files.some((file) => isAbout(finding, file)))
  async function show(finding: ReviewFinding): Promise<void> {
    if (finding.path) openFile(finding.path, (await findCurrentLine(session, finding)) ?? undefined)
  }
  if (findings.length === 0) return null
  const title = t('review.elsewhere', { count: findings.length })
  return (
    <section className="finding-list finding-list-other" aria-label={title}>
      <h3>
        <ScanSearch size={13} aria-hidden /> {title}
      </h3>
      {findings.map((finding) => (
        <FindingComment
          key={finding.id}
          session={session}
          finding={finding}
          onShow={() => void show(finding)}
        />
      ))}
    </section>
  )
}

export function FindingCount({ count }: { count: number }): ReactNode {
  const { t } = useTranslation()
  if (count === 0) return null
  const label = t('review.findings', { count })
  return (
    <span className="finding-count figures" role="img" aria-label={label} title={label}>
      <ScanSearch size={12} aria-hidden />
      {count}
    </span>
  )
}
