import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useFold } from '../../state/core/reading'
import { Button } from '../../ui/Button'
import { FileLink } from './FileLink'
import { type PathReference, pathReference } from './links'
import { Thumbnails } from './Thumbnails'
import type { RowProps } from './row-props'

/** Sentence punctuation after a path is not part of it. */
const MENTION = /((?<![\w@./-])@(?:"[^"\n]+"|[^\s"，。；：！？、（）]+(?<![.,;:!?)'`])))/
const FOLDED_CHARACTERS = 2000
const FOLDED_LINES = 20

function mentioned(mention: string): PathReference {
  const path = mention.replace(/^@"?|"$/g, '')
  return pathReference(path) ?? { path }
}

export function UserMessage({ id, row: { text, images } }: RowProps<'user'>): ReactNode {
  const { t } = useTranslation()
  const { open, onToggle } = useFold(id)
  const start = text.slice(0, FOLDED_CHARACTERS).split('\n', FOLDED_LINES).join('\n')
  const long = start.length < text.length
  const shown = open || !long ? text : `${start}…`
  return (
    <div className="user-message">
      <Thumbnails images={images} />
      <p hidden={!text}>
        {shown.split(MENTION).map((piece, index) =>
          index % 2 === 1 ? (
            <FileLink key={index} to={mentioned(piece)}>
              <code className="good">{piece}</code>
            </FileLink>
          ) : (
            piece
          ),
        )}
      </p>
      {long && (
        <Button variant="quiet" aria-expanded={open} onClick={() => onToggle(!open)}>
          {t(open ? 'transcript.showLess' : 'transcript.showAll')}
        </Button>
      )}
    </div>
  )
}
