import { type ReactNode, useMemo } from 'react'
import { useTranslation } from 'react-i18next'
import { splitPastes } from '#contract/pastes'
import { useFold } from '../../state/core/reading'
import { openOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Output } from '../../ui/Output'
import { PasteChip } from '../../ui/PasteChip'
import { FileLink } from './FileLink'
import { type PathReference, pathReference } from './links'
import { Thumbnails } from './Thumbnails'
import type { RowProps } from './row-props'
import { type Segment, splitAtFences } from './user-text'

/** Sentence punctuation after a path is not part of it. */
const MENTION = /((?<![\w@./-])@(?:"[^"\n]+"|[^\s"，。；：！？、（）]+(?<![.,;:!?)'`])))/
const FOLDED_CHARACTERS = 2000
const FOLDED_LINES = 20

function mentioned(mention: string): PathReference {
  const path = mention.replace(/^@"?|"$/g, '')
  return pathReference(path) ?? { path }
}

function Prose({ text }: { text: string }): ReactNode {
  return (
    <p>
      {text.split(MENTION).map((piece, index) =>
        index % 2 === 1 ? (
          <FileLink key={index} to={mentioned(piece)}>
            <code className="good">{piece}</code>
          </FileLink>
        ) : (
          piece
        ),
      )}
    </p>
  )
}

function Quoted({ text, language }: Segment): ReactNode {
  const { t } = useTranslation()
  const label = language === 'terminal' || language === 'element' ? t(`row.quoted.${language}`) : language
  return (
    <figure className="user-quote">
      {label && <figcaption className="small-print muted truncate">{label}</figcaption>}
      <Output text={text} tail={language === 'terminal'} />
    </figure>
  )
}

function shorten(text: string): string {
  const start = text.slice(0, FOLDED_CHARACTERS).split('\n', FOLDED_LINES).join('\n')
  return start.length < text.length ? `${start}…` : text
}

export function UserMessage({ id, row }: RowProps<'user'>): ReactNode {
  const { text, pastes } = useMemo(() => splitPastes(row.text), [row.text])
  const { t } = useTranslation()
  const { open, onToggle } = useFold(id)
  const segments = useMemo(() => splitAtFences(text), [text])
  // A quoted block scrolls in its own box.
  const long = segments.some(({ text, language }) => language === undefined && shorten(text) !== text)
  return (
    <div className="user-message">
      <Thumbnails images={row.images} />
      {pastes.map((paste) => (
        <PasteChip
          key={paste.blob}
          lines={paste.lines}
          onOpen={() => openOverlay({ kind: 'paste', paste })}
        />
      ))}
      {segments.map((segment, index) =>
        segment.language === undefined ? (
          <Prose key={index} text={open ? segment.text : shorten(segment.text)} />
        ) : (
          <Quoted key={index} {...segment} />
        ),
      )}
      {long && (
        <Button variant="quiet" aria-expanded={open} onClick={() => onToggle(!open)}>
          {t(open ? 'transcript.showLess' : 'transcript.showAll')}
        </Button>
      )}
    </div>
  )
}
