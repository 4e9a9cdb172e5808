import './thumbnail.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { CommandReply } from '#contract/commands'
import { Modal } from './Modal'

interface ThumbnailProps {
  /** The picture as a `data:` address, once it is known. */
  source: CommandReply<string> | null
}

/** A small image that opens at full size. */
export function Thumbnail({ source }: ThumbnailProps): ReactNode {
  const { t } = useTranslation()
  const [enlarged, setEnlarged] = useState(false)
  if (!source?.ok) return <span className="thumbnail">{source && t('transcript.imageMissing')}</span>
  return (
    <>
      <button
        type="button"
        className="thumbnail"
        aria-label={t('transcript.enlarge')}
        onClick={() => setEnlarged(true)}
      >
        <img src={source.value} alt={t('transcript.image')} draggable={false} />
      </button>
      {enlarged && (
        <Modal title={t('transcript.image')} onClose={() => setEnlarged(false)}>
          <img className="enlarged-image" src={source.value} alt={t('transcript.image')} draggable={false} />
        </Modal>
      )}
    </>
  )
}
