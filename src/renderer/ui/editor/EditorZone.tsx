import './editor-zone.css'
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from 'react'
import { createPortal } from 'react-dom'
import type { editor } from './monaco'

interface EditorZoneProps {
  view: editor.ICodeEditor
  /** 0 puts it above the first line. */
  afterLine: number
  /** What `afterLine` was worked out from. The zone is placed again whenever this changes. */
  source: unknown
  /** Orders the zones under one line. Removed lines come after them all. */
  ordinal: number
  children: ReactNode
}

/**
 * Puts content between an editor's lines. Monaco hides its view zones from the keyboard and from screen
 * readers, so the zone only reserves the space, and the content floats over it as an overlay.
 */
export function EditorZone({ view, afterLine, source, ordinal, children }: EditorZoneProps): ReactNode {
  const [node] = useState(() => Object.assign(document.createElement('div'), { className: 'editor-zone' }))
  const zoneId = useRef('')

  useLayoutEffect(() => {
    const id = crypto.randomUUID()
    const overlay = { getId: () => id, getDomNode: () => node, getPosition: () => null }
    view.addOverlayWidget(overlay)
    return () => view.removeOverlayWidget(overlay)
  }, [view, node])

  useLayoutEffect(() => {
    const zone: editor.IViewZone = {
      afterLineNumber: afterLine,
      heightInPx: node.offsetHeight,
      ordinal,
      showInHiddenAreas: true,
      domNode: document.createElement('div'),
      onDomNodeTop: (top) => node.style.setProperty('top', `${top}px`),
    }
    view.changeViewZones((zones) => (zoneId.current = zones.addZone(zone)))
    const id = zoneId.current
    const observer = new ResizeObserver(() => {
      if (zone.heightInPx === node.offsetHeight) return
      zone.heightInPx = node.offsetHeight
      view.changeViewZones((zones) => zones.layoutZone(id))
    })
    observer.observe(node)

    function reveal(): void {
      const isInView =
        node.offsetTop >= 0 && node.offsetTop + node.offsetHeight <= view.getLayoutInfo().height
      if (!isInView) view.revealLineInCenter(Math.max(1, afterLine))
    }
    node.addEventListener('focusin', reveal)
    return () => {
      node.removeEventListener('focusin', reveal)
      observer.disconnect()
      view.changeViewZones((zones) => zones.removeZone(id))
    }
  }, [view, node, afterLine, ordinal])

  // Monaco shifts its zones with each edit, also those that were already placed for the edited text.
  // This is no layout effect, so it runs after the parent has given the editor that text.
  useEffect(() => view.changeViewZones((zones) => zones.layoutZone(zoneId.current)), [view, source])

  return createPortal(children, node)
}
