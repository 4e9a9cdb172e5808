import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ImagePart } from '#contract/messages'
import { useQuery } from '../../state/query'
import { focusComposer } from '../../state/view'
import { Modal } from '../../ui/Modal'

function Thumbnail({ image }: { image: ImagePart }): ReactNode {
  const { t } = useTranslation()
  const [enlarged, setEnlarged] = useState(false)
  const reply = useQuery('image.read', image)
  if (!reply?.ok) return <span className="thumbnail">{reply && t('transcript.imageMissing')}</span>
  return (
    <>
      <button
        type="button"
        className="thumbnail"
        aria-label={t('transcript.enlarge')}
        onClick={() => setEnlarged(true)}
      >
        <img src={reply.value} alt={t('transcript.image')} draggable={false} />
      </button>
      {enlarged && (
        <Modal title={t('transcript.image')} onClose={() => setEnlarged(false)} onFocusLost={focusComposer}>
          <img className="enlarged-image" src={reply.value} alt={t('transcript.image')} draggable={false} />
        </Modal>
      )}
    </>
  )
}

export function Thumbnails({ images }: { images: ImagePart[] }): ReactNode {
  if (images.length === 0) return null
  return (
    <div className="actions">
      {images.map((image, index) => (
        <Thumbnail key={index} image={image} />
      ))}
    </div>
  )
}
