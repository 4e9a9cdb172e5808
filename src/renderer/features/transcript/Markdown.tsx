import './markdown.css'
import { type ReactNode, useDeferredValue, useMemo } from 'react'
import { splitBlocks } from './markdown-syntax'
import { MarkdownBlock } from './MarkdownBlock'

/** Link and footnote definitions reach across blocks. */
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m

export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }): ReactNode {
  // Deferred, so that typing and scrolling come before the next piece of a fast reply.
  const shown = useDeferredValue(text)
  const blocks = useMemo(
    () => (!streaming && DEFINITION.test(shown) ? [shown] : splitBlocks(shown)),
    [shown, streaming],
  )
  return (
    <div className="markdown">
      {blocks.map((block, index) => (
        <MarkdownBlock key={index} text={block} />
      ))}
    </div>
  )
}
