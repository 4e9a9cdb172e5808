import { Command } from 'cmdk'
import { Import, TextSearch } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { MAX_QUERY_CHARACTERS } from '#contract/finding'
import { openFind } from '../../state/session/find'
import { useQuery } from '../../state/core/query'
import { copyTranscript, showSession, useSessions } from '../../state/session/sessions'
import { InlineRefusal } from '../../ui/InlineRefusal'
import { ListNote } from '../../ui/ListNote'
import { Ago } from '../../ui/Time'
import { Item } from './Item'

const TYPING_PAUSE_MS = 150
const MIN_QUERY_CHARACTERS = 2

/** The sessions in which the search was said. */
export function Hits({ roots, search }: { roots: string[]; search: string }): ReactNode {
  const { t } = useTranslation()
  const byId = useSessions((state) => state.byId)
  const query = search.trim().slice(0, MAX_QUERY_CHARACTERS)
  const [settled, setSettled] = useState('')
  useEffect(() => {
    const timer = setTimeout(() => setSettled(query), TYPING_PAUSE_MS)
    return () => clearTimeout(timer)
  }, [query])
  const isWanted = query.length >= MIN_QUERY_CHARACTERS
  const reply = useQuery('history.search', isWanted && settled === query ? { roots, query } : null)

  if (!reply?.ok || reply.value.length === 0)
    return (
      <Command.Empty>
        <ListNote>
          {reply?.ok === false ? (
            <InlineRefusal refusal={reply} />
          ) : (
            t(isWanted && !reply ? 'find.searching' : 'palette.empty')
          )}
        </ListNote>
      </Command.Empty>
    )
  return (
    <Command.Group heading={t('find.inSessions')}>
      {reply.value.map(({ root, sessionId, count, excerpt: [before, match, after] }) => (
        <Item
          key={sessionId}
          id={`hit-${sessionId}`}
          words={[search]}
          run={() => void showSession({ root, sessionId }).then(() => openFind(sessionId, query))}
        >
          <TextSearch size={14} aria-hidden />
          <span className="palette-hit">
            <span className="truncate">{byId[sessionId]?.title}</span>
            <span className="truncate muted small-print">
              {before}
              <mark>{match}</mark>
              {after}
            </span>
          </span>
          <span className="menu-aside figures">{t('find.matches', { count })}</span>
        </Item>
      ))}
    </Command.Group>
  )
}

export function ForeignSessions({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('history.foreign', { root })
  if (!reply?.ok || reply.value.length === 0) return null
  return (
    <Command.Group heading={t('history.foreign')}>
      {reply.value.map(({ file, title, product, updatedAt }) => (
        <Item key={file} id={file} words={[title, product]} run={() => void copyTranscript(root, file)}>
          <Import size={14} aria-hidden />
          <span className="truncate">{title}</span>
          <span className="menu-aside figures truncate">
            {product} · <Ago at={updatedAt} />
          </span>
        </Item>
      ))}
    </Command.Group>
  )
}
