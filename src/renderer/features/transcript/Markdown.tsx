import './markdown.css'
import { type ComponentType, type ReactNode, useDeferredValue, useEffect, useMemo } from 'react'
import { create } from 'zustand'
import { splitBlocks } from './markdown-blocks'

type BlockView = ComponentType<{ text: string }>

function PlainBlock({ text }: { text: string }): ReactNode {
  return <p className="markdown-plain">{text}</p>
}

/** Not `lazy`: React holds back what has been suspended for up to 300 ms. */
const useParser = create<{ Block: BlockView | null }>(() => ({ Block: null }))

/** The parser and its grammars are a third of the page's code, so they load after the message box. */
export function useIsMarkdownReady(): boolean {
  const isReady = useParser(({ Block }) => Block !== null)
  useEffect(() => {
    if (isReady) return
    void import('./MarkdownBlock').then(
      ({ MarkdownBlock }) => useParser.setState({ Block: MarkdownBlock }),
      () => useParser.setState({ Block: PlainBlock }),
    )
  }, [isReady])
  return isReady
}

/** Link and footnote definitions reach across blocks. */
const DEFINITION = /^ {0,3}\[[^\]\n]+\]:/m

export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }): ReactNode {
  useIsMarkdownReady()
  const Block = useParser((parser) => parser.Block) ?? PlainBlock
  // Deferred, so that typing and scrolling come before the next piece of a fast reply.
  const shown = useDeferredValue(text)
  const blocks = useMemo(
    () => (!streaming && DEFINITION.test(shown) ? [shown] : splitBlocks(shown)),
    [shown, streaming],
  )
  return (
    <div className="markdown">
      {blocks.map((block, index) => (
        <Block key={index} text={block} />
      ))}
    </div>
  )
}
