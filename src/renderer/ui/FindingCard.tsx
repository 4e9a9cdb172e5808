import './finding-card.css'
import { RotateCcw, ScanSearch, SendHorizontal, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { formatPlace, type ReviewFinding, type ReviewState } from '#contract/code-review'
import { IconButton } from './Button'

interface FindingCardProps {
  finding: ReviewFinding
  state?: ReviewState['states'][string]
  /** A few words under the text. */
  note?: string
  /** Makes the card name its place, as a link. */
  onShow?: () => void
  onSend: () => void
  onMark: (state: 'open' | 'dismissed') => void
}

/** A model wrote the finding, so it is shown as plain text. */
export function FindingCard(props: FindingCardProps): ReactNode {
  const { finding, state = 'open', note, onShow, onSend, onMark } = props
  const { t } = useTranslation()
  const place = formatPlace(finding)
  const label = place ? t('review.findingAt', { place }) : t('review.finding')
  return (
    <div className="finding-card" data-state={state} role="group" aria-label={label}>
      <div className="finding-head">
        {!onShow && (
          <span className="finding-author">
            <ScanSearch size={13} aria-hidden /> {t('review.reviewer')}
          </span>
        )}
        <span className="finding-severity" data-severity={finding.severity}>
          {t(`review.severity.${finding.severity}`)}
        </span>
        {onShow && place && (
          <button type="button" className="finding-place truncate" title={place} onClick={onShow}>
            <code>{place}</code>
          </button>
        )}
        <span className="finding-note truncate">{state !== 'open' && t(`review.state.${state}`)}</span>
        {state === 'open' && (
          <>
            <IconButton icon={SendHorizontal} label={t('review.send')} onClick={onSend} />
            <IconButton icon={X} label={t('review.dismiss')} onClick={() => onMark('dismissed')} />
          </>
        )}
        {(state === 'dismissed' || state === 'sent') && (
          <IconButton icon={RotateCcw} label={t('review.reopen')} onClick={() => onMark('open')} />
        )}
      </div>
      <p>{finding.text}</p>
      {state === 'open' && note && <p className="small-print muted">{note}</p>}
    </div>
  )
}
