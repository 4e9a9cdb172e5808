import './content-view.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Content } from '#contract/review'
import { formatSize } from '../format'

function Picture({ url, size, label }: { url: string; size: string; label: string }): ReactNode {
  const [pixels, setPixels] = useState('')
  return (
    <>
      <img
        src={url}
        alt={label}
        onLoad={({ currentTarget: image }) => setPixels(`${image.naturalWidth} × ${image.naturalHeight} · `)}
      />
      <p className="muted">
        {pixels}
        {size}
      </p>
    </>
  )
}

/** A version of a file that no editor can show: an image as itself, and anything else in words. */
export function ContentView({ content, label }: { content: Content; label: string }): ReactNode {
  const { t, i18n } = useTranslation()
  const size = 'size' in content ? formatSize(content.size, i18n.language) : ''
  if (content.kind === 'image') return <Picture url={content.url} size={size} label={label} />
  return (
    <p>
      {t(`content.${content.kind}`, { size })} {content.kind === 'link' && <code>{content.target}</code>}
    </p>
  )
}
