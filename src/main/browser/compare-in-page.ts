// These functions run inside the page, so each may use only the page's globals.
import type { Box } from '#contract/preview'

/** Each line of visible text, in CSS pixels of the document. `size` is the font's. */
export function listTextLines(): (Box & { size: number })[] {
  const lines: (Box & { size: number })[] = []
  function visit(element: Element, left: number, top: number): void {
    const view = element.ownerDocument.defaultView ?? window
    const style = view.getComputedStyle(element)
    if (style.display === 'none' || style.opacity === '0') return
    const size = parseFloat(style.fontSize)
    const box = element.getBoundingClientRect()
    const inset = (side: string): number =>
      parseFloat(style.getPropertyValue(`padding-${side}`)) +
      parseFloat(style.getPropertyValue(`border-${side}-width`))
    const content = {
      x: box.x + inset('left'),
      y: box.y + inset('top'),
      width: box.width - inset('left') - inset('right'),
      height: box.height - inset('top') - inset('bottom'),
    }
    const add = ({ x, y, width, height }: Box): void => {
      if (style.visibility === 'visible' && width > 1 && height > 1 && size > 0)
        lines.push({ x: x + left, y: y + top, width, height, size })
    }

    // The text of fields, list markers and generated content has no node.
    if (element.matches('textarea, select, input:not([type=checkbox], [type=radio], [type=range])'))
      return add(content)
    if (style.display === 'list-item' && style.listStyleType !== 'none')
      add({ x: content.x - 2 * size, y: content.y, width: 2 * size, height: 1.6 * size })
    const hasGenerated = ['::before', '::after'].some((part) =>
      /^"[^"]|^counter/.test(view.getComputedStyle(element, part).content),
    )
    if (hasGenerated && element.childElementCount === 0 && content.height < 2 * size) return add(content)

    const framed = (element as Partial<HTMLIFrameElement>).contentDocument?.documentElement
    if (framed) visit(framed, left + content.x, top + content.y)
    for (const node of [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])]) {
      if (node.nodeType === Node.ELEMENT_NODE) visit(node as Element, left, top)
      if (node.nodeType !== Node.TEXT_NODE || !node.textContent?.trim()) continue
      const range = element.ownerDocument.createRange()
      range.selectNodeContents(node)
      for (const line of range.getClientRects()) add(line)
    }
  }
  visit(document.documentElement, scrollX, scrollY)
  return lines.slice(0, 5000)
}

/** When the document was asked for, whether anybody has clicked or typed in it, and whether a cache gave any of it. */
export function describeLoad(): { loadedAt: number; isUsed: boolean; isCached: boolean } {
  const loads = [...performance.getEntriesByType('navigation'), ...performance.getEntriesByType('resource')]
  const cameFromCache = (load: PerformanceEntry): boolean =>
    load instanceof PerformanceResourceTiming && load.transferSize === 0 && load.decodedBodySize > 0
  return {
    loadedAt: performance.timeOrigin,
    isUsed: navigator.userActivation.hasBeenActive,
    isCached:
      location.protocol !== 'file:' &&
      (Boolean(navigator.serviceWorker?.controller) || loads.some(cameFromCache)),
  }
}
