import './tray.css'
import type { ReactNode } from 'react'
import type { SessionRef } from '../../state/session/sessions'
import { Jobs } from './Jobs'
import { Queue } from './Queue'
import { TaskList } from './TaskList'

/** What is under way or still to come, just above the message box. */
export function Tray({ session }: { session: SessionRef }): ReactNode {
  return (
    <div className="tray">
      <TaskList session={session} />
      <Jobs session={session} />
      <Queue session={session} />
    </div>
  )
}
