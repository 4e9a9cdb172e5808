import './drop-target.css'
import { FolderOpen } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { openDropped } from '../../state/projects'

/** Opens a folder that is dropped anywhere on the window. Dragged text is left to the inputs. */
export function DropTarget(): ReactNode {
  const { t } = useTranslation()
  const [dragging, setDragging] = useState(false)

  useEffect(() => {
    function onDrag(event: DragEvent): void {
      if (!event.dataTransfer?.types.includes('Files')) return
      event.preventDefault()
      // Leaving one element for another is not leaving the window.
      setDragging(event.type === 'dragover' || (event.type === 'dragleave' && event.relatedTarget !== null))
      if (event.type === 'drop') void openDropped([...event.dataTransfer.files])
    }
    const listening = new AbortController()
    for (const type of ['dragover', 'dragleave', 'drop'] as const) {
      window.addEventListener(type, onDrag, { capture: true, signal: listening.signal })
    }
    return () => listening.abort()
  }, [])

  if (!dragging) return null
  return (
    <div className="drop-target">
      <FolderOpen className="good" size={28} aria-hidden />
      {t('projects.dropHere')}
    </div>
  )
}
