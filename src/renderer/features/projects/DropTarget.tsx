import './drop-target.css'
import { FolderOpen, ImagePlus } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useApp } from '../../state/core/app-state'
import { addToMessage } from '../../state/core/dropping'
import { openDropped, usableProject } from '../../state/core/projects'
import { type SessionRef, shownSession } from '../../state/session/sessions'

/** The session that takes a drop. On the tab bar, or with no session shown, a folder is opened instead. */
function sessionUnder({ target }: DragEvent): SessionRef | null {
  const state = useApp.getState()
  const isOnTabs = target instanceof Element && target.closest('.top-bar') !== null
  return (!isOnTabs && usableProject(state) && shownSession(state)) || null
}

/** Takes files that are dropped anywhere on the window. Dragged text is left to the inputs. */
export function DropTarget(): ReactNode {
  const { t } = useTranslation()
  const [goal, setGoal] = useState<'project' | 'message' | null>(null)

  useEffect(() => {
    function onDrag(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes('Files')) return
      event.preventDefault()
      const session = sessionUnder(event)
      // Leaving one element for another is not leaving the window.
      if (event.type === 'dragover') setGoal(session ? 'message' : 'project')
      else if (event.type === 'drop' || event.relatedTarget === null) setGoal(null)
      if (event.type !== 'drop') return
      // An editor under the pointer would insert the file's name.
      event.stopPropagation()
      const files = [...event.dataTransfer.files]
      if (session) addToMessage(session, files)
      else void openDropped(files)
    }
    const listening = new AbortController()
    for (const type of ['dragover', 'dragleave', 'drop'] as const) {
      window.addEventListener(type, onDrag, { capture: true, signal: listening.signal })
    }
    return () => listening.abort()
  }, [])

  if (!goal) return null
  const Icon = goal === 'project' ? FolderOpen : ImagePlus
  return (
    <div className="drop-target">
      <Icon className="good" size={28} aria-hidden />
      {t(goal === 'project' ? 'projects.dropHere' : 'images.dropHere')}
      {goal === 'message' && <span className="small-print muted">{t('images.dropOnTabs')}</span>}
    </div>
  )
}
