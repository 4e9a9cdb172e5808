import { EyeOff, ImagePlus, X } from 'lucide-react'
import { type ReactNode, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { ImagePart } from '#contract/messages'
import {
  attachFiles,
  setAttachments,
  useAttachments,
  usePendingAttachments,
} from '../../state/session/attachments'
import { useConversation } from '../../state/session/conversation'
import { useQuery } from '../../state/core/query'
import { focusComposer } from '../../state/core/view'
import { IconButton } from '../../ui/Button'
import { Thumbnail } from '../../ui/Thumbnail'

function Attached({ image, onRemove }: { image: ImagePart; onRemove: () => void }): ReactNode {
  const { t } = useTranslation()
  return (
    <li className="attached">
      <Thumbnail source={useQuery('image.read', image)} />
      <IconButton icon={X} label={t('images.remove')} onClick={onRemove} />
    </li>
  )
}

function NoVision(): ReactNode {
  const { t } = useTranslation()
  const model = useConversation(({ transcript }) => transcript.model)
  const reply = useQuery('model.describe', { model })
  if (!reply?.ok || reply.value?.hasVision !== false) return null
  return (
    <p className="attachments-note small-print muted" role="status">
      <EyeOff size={13} aria-hidden /> {t('images.noVision')}
    </p>
  )
}

/** The images that go with the next message. */
export function Attachments({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  const images = useAttachments(sessionId)
  const pending = usePendingAttachments(sessionId)
  if (images.length + pending === 0) return null
  function remove(image: ImagePart): void {
    setAttachments(
      sessionId,
      images.filter((other) => other !== image),
    )
    focusComposer()
  }
  return (
    <div className="attachments">
      <ul className="thumbnails" aria-label={t('images.attached')}>
        {images.map((image) => (
          <Attached key={image.blob} image={image} onRemove={() => remove(image)} />
        ))}
        {pending > 0 && <li className="thumbnail">{t('common.loading')}</li>}
      </ul>
      <NoVision />
    </div>
  )
}

export function AttachButton({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  const input = useRef<HTMLInputElement>(null)
  return (
    <>
      <IconButton icon={ImagePlus} label={t('images.attach')} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        accept="image/png,image/jpeg,image/webp,image/gif"
        multiple
        hidden
        onChange={({ target }) => {
          void attachFiles(sessionId, [...(target.files ?? [])])
          target.value = ''
          focusComposer()
        }}
      />
    </>
  )
}
