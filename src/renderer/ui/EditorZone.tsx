import './editor-zone.css'
import { type ReactNode, useLayoutEffect, useState } from 'react'
import { createPortal } from 'react-dom'
import type { editor } from './monaco'

interface EditorZoneProps {
  view: editor.ICodeEditor
  /** 0 puts it above the first line. */
  afterLine: number
  /** Orders the zones under one line. Removed lines come after them all. */
  ordinal: number
  children: ReactNode
}

/**
 * Puts content between an editor's lines. Monaco hides its view zones from the keyboard and from screen
 * readers, so the zone only makes the room, and the content floats over it as an overlay.
 */
export function EditorZone({ view, afterLine, ordinal, children }: EditorZoneProps): ReactNode {
  const [node] = useState(() => Object.assign(document.createElement('div'), { className: 'editor-zone' }))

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
    let id = ''
    view.changeViewZones((zones) => (id = zones.addZone(zone)))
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

  return createPortal(children, node)
}
