import './comparison.css'
import type { TFunction } from 'i18next'
import { type CSSProperties, type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ImagePart } from '#contract/messages'
import type { Comparison, PageChange } from '#contract/comparison'
import { useQuery } from '../../state/core/query'
import { useConversation } from '../../state/session/conversation'
import { useReading } from '../../state/session/fingerprint'
import { Thumbnails } from './Thumbnails'

const PICTURES = ['design', 'result', 'difference'] as const

interface DifferenceProps {
  root: string
  callId: string
  comparison: Comparison
}

/** Green is only for the latest comparison, while it has no real region and the files are those that it saw. */
export function Difference({ root, callId, comparison }: DifferenceProps): ReactNode {
  const { t } = useTranslation()
  const { percent, regionCount, files } = comparison
  const latest = useConversation(({ transcript }) => transcript.comparison)
  const reading = useReading(root, files !== undefined)
  const isLatest = latest?.callId === callId
  // The log tells of the agent's changes, also to ignored files, and the fingerprint of anybody's.
  const isOutdated =
    (isLatest && latest.isStale) || Boolean(files && reading?.files && reading.files !== files)
  const isCurrent = isLatest && !isOutdated && (!files || reading !== undefined)
  return (
    <span className={`figures ${isCurrent && regionCount === 0 ? 'good' : ''}`}>
      {regionCount === undefined
        ? t('comparison.differs', { percent: percent.toFixed(2) })
        : regionCount === 0
          ? t('comparison.matches')
          : t('comparison.regions', { count: regionCount })}
      {isOutdated && ` · ${t('comparison.outdated')}`}
    </span>
  )
}

export function formatDesign({ designName }: Comparison, t: TFunction): string {
  return typeof designName === 'number' ? t('comparison.image', { number: designName }) : (designName ?? '')
}

export function BeforeAndAfter({ page }: { page: PageChange }): ReactNode {
  const { t } = useTranslation()
  return (
    <div className="before-and-after">
      {(['before', 'after'] as const).map((side) => (
        <figure
          key={side}
          aria-label={t(`diff.${side}`)}
          style={{ '--ratio': (page[side].width ?? 1) / (page[side].height ?? 1) } as CSSProperties}
        >
          <Thumbnails images={[page[side]]} />
          <figcaption className="small-print muted">{t(`diff.${side}`)}</figcaption>
        </figure>
      ))}
    </div>
  )
}

function Layer({
  image,
  label,
  clipPath,
}: {
  image: ImagePart
  label: string
  clipPath?: string
}): ReactNode {
  const source = useQuery('image.read', image)
  return source?.ok && <img src={source.value} alt={label} style={{ clipPath }} draggable={false} />
}

export function ComparisonView({ comparison }: { comparison: Comparison }): ReactNode {
  const { t } = useTranslation()
  const [split, setSplit] = useState(50)
  const { design, result } = comparison
  const { width = 1, height = 1 } = result
  return (
    <div className="comparison">
      <div
        className="comparison-slider"
        style={{ aspectRatio: width / height, maxWidth: `calc(var(--tallest) * ${width / height})` }}
      >
        <Layer image={result} label={t('comparison.result')} />
        <Layer image={design} label={t('comparison.design')} clipPath={`inset(0 ${100 - split}% 0 0)`} />
        <input
          type="range"
          aria-label={t('comparison.slider')}
          value={split}
          onChange={({ target }) => setSplit(target.valueAsNumber)}
        />
        <span className="comparison-handle" style={{ left: `${split}%` }} />
        <span className="comparison-side">{t('comparison.design')}</span>
        <span className="comparison-side">{t('comparison.result')}</span>
      </div>
      <div className="comparison-pictures">
        {PICTURES.map((name) => (
          <figure key={name}>
            <Thumbnails images={[comparison[name]]} />
            <figcaption className="small-print muted">{t(`comparison.${name}`)}</figcaption>
          </figure>
        ))}
      </div>
    </div>
  )
}
