import './comparison.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ImagePart } from '#contract/messages'
import type { Comparison } from '#contract/comparison'
import { useQuery } from '../../state/core/query'
import { Thumbnails } from './Thumbnails'

const CLOSE_PERCENT = 1
const PICTURES = ['design', 'result', 'difference'] as const

export function Difference({ percent, isStale = false }: { percent: number; isStale?: boolean }): ReactNode {
  const { t } = useTranslation()
  return (
    <span className={`figures ${percent < CLOSE_PERCENT && !isStale ? 'good' : ''}`}>
      {t('comparison.differs', { percent: percent.toFixed(2) })}
    </span>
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
