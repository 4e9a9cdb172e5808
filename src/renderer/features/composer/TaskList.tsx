import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/session/conversation'
import { useFold } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { Fold } from '../../ui/Fold'
import { Todos } from '../../ui/Todos'

export function TaskList({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const todos = useConversation(({ transcript }) => transcript.todos)
  const asking = useConversation(({ state }) => state.questions.length > 0)
  const done = todos.filter((todo) => todo.status === 'completed').length
  const current = todos.find((todo) => todo.status === 'in_progress')
  // A question needs the room more.
  const fold = useFold(`tasks:${session.sessionId}`, done < todos.length && !asking)
  if (todos.length === 0) return null

  return (
    <section aria-label={t('tasks.title')}>
      <Fold
        {...fold}
        summary={
          <>
            {t('tasks.title')}{' '}
            {current && !fold.open && (
              <span className="truncate tray-text">{current.activeForm ?? current.content}</span>
            )}
          </>
        }
        aside={t('tasks.progress', { done, total: todos.length })}
      >
        <Todos todos={todos} />
      </Fold>
    </section>
  )
}
