import './todos.css'
import { Circle, CircleCheck, CircleDot } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Todo } from '#contract/results'

const ICONS = { pending: Circle, in_progress: CircleDot, completed: CircleCheck }

export function Todos({ todos }: { todos: Todo[] }): ReactNode {
  const { t } = useTranslation()
  return (
    <ul className="todos">
      {todos.map(({ content, status }, index) => {
        const Icon = ICONS[status]
        return (
          <li key={index} data-status={status}>
            <Icon size={14} role="img" aria-label={t(`tasks.${status}`)} />
            {content}
          </li>
        )
      })}
    </ul>
  )
}
