import type { ReactNode } from 'react'
import type { ImagePart } from '#contract/messages'
import { useQuery } from '../../state/core/query'
import { Thumbnail } from '../../ui/Thumbnail'

function Logged({ image }: { image: ImagePart }): ReactNode {
  return <Thumbnail source={useQuery('image.read', image)} />
}

export function Thumbnails({ images }: { images: ImagePart[] }): ReactNode {
  if (images.length === 0) return null
  return (
    <div className="thumbnails">
      {images.map((image, index) => (
        <Logged key={index} image={image} />
      ))}
    </div>
  )
}
