import type { Box } from '#contract/preview'

// These run inside the page. Each may use only the page's globals and the others here.

export function selectorOf(element: Element): string {
  const steps: string[] = []
  for (let at: Element | null = element; at; at = at.parentElement) {
    const classes = [...at.classList].filter((name) => /^[a-z][\w-]*$/i.test(name)).slice(0, 2)
    let step = at.id ? `#${CSS.escape(at.id)}` : [CSS.escape(at.localName), ...classes].join('.')
    const siblings = [...(at.parentElement?.children ?? [])]
    if (siblings.filter((sibling) => sibling.matches(step)).length > 1)
      step += `:nth-child(${siblings.indexOf(at) + 1})`
    steps.unshift(step)
    if (document.querySelectorAll(steps.join(' > ')).length === 1) break
  }
  return steps.join(' > ')
}

/** `box` is in the viewport, and `area` in the document. */
export function describe(element: Element): {
  selector: string
  text: string
  markup: string
  box: Box
  area: Box
} {
  const { x, y, width, height } = element.getBoundingClientRect()
  const markup = element.outerHTML
  return {
    selector: selectorOf(element),
    text: element.textContent.replace(/\s+/g, ' ').trim().slice(0, 60),
    markup: markup.length > 2000 ? `${markup.slice(0, 2000)}…` : markup,
    box: { x, y, width, height },
    area: { x: x + scrollX, y: y + scrollY, width, height },
  }
}

export function describeAt(x: number, y: number): ReturnType<typeof describe> | null {
  const element = document.elementFromPoint(x, y)
  return element && describe(element)
}

/** For each area of the document, the smallest element that holds it, then those under its points. */
export function elementsUnder(
  regions: { area: Box; points: [number, number][] }[],
): ReturnType<typeof describe>[][] {
  const boxes = [...document.querySelectorAll('html, body, body *')]
    .filter((element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true }))
    .map((element) => ({ element, box: element.getBoundingClientRect() }))
    .reverse()
    .sort((one, other) => one.box.width * one.box.height - other.box.width * other.box.height)
  const holding = (x: number, y: number, width: number, height: number, slack: number): Element[] => {
    const [left, top] = [x - scrollX + slack, y - scrollY + slack]
    const fits = ({ box }: { box: DOMRect }): boolean =>
      box.left <= left &&
      box.top <= top &&
      box.right >= left + width - 2 * slack &&
      box.bottom >= top + height - 2 * slack
    return [boxes.find(fits)?.element ?? document.documentElement]
  }
  return regions.map(({ area, points }) => {
    const found = [
      ...holding(area.x, area.y, area.width, area.height, 1),
      ...points.flatMap(([x, y]) => holding(x, y, 0, 0, 0)),
    ]
    return [...new Set(found)].slice(0, 4).map(describe)
  })
}

/** Brings it into view, and says what lies over its middle, if anything does. */
export function reveal(element: Element): ReturnType<typeof describe> & { cover: string | null } {
  element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' })
  const { x, y, width, height } = element.getBoundingClientRect()
  const root = element.getRootNode()
  const top = (root instanceof ShadowRoot ? root : document).elementFromPoint(x + width / 2, y + height / 2)
  const isOwn = !top || element.contains(top) || top.closest('label')?.control === element
  return { ...describe(element), cover: isOwn ? null : selectorOf(top) }
}

/** Picks an option by its label or value. Gives the labels where there is no such option. */
export function choose(select: HTMLSelectElement, wanted: string | number): string[] | null {
  const options = [...select.options]
  const option = options.find(({ index, label, value }) => [index, label, value].includes(wanted))
  if (!option) return options.map(({ label }) => label)
  select.selectedIndex = option.index
  for (const type of ['input', 'change']) select.dispatchEvent(new Event(type, { bubbles: true }))
  return null
}

/** Readies a field so that the next text replaces what it holds, or chooses in a list. */
export function enter(element: Element, text: string): 'ready' | 'chosen' | 'not-a-field' | string[] {
  if (element instanceof HTMLSelectElement) return choose(element, text) ?? 'chosen'
  if (!(element instanceof HTMLElement)) return 'not-a-field'
  element.focus()
  if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) element.select()
  else if (element.isContentEditable) getSelection()?.selectAllChildren(element)
  else return 'not-a-field'
  return 'ready'
}

/** The options of the drop-down list at a point. With `index`, that one is chosen. */
export function listAt(
  x: number,
  y: number,
  index: number | null,
): { label: string; selected: boolean; disabled: boolean }[] | null {
  const select = document.elementFromPoint(x, y)
  if (!(select instanceof HTMLSelectElement) || select.multiple || select.size > 1 || select.disabled)
    return null
  select.focus()
  if (index !== null) choose(select, index)
  return [...select.options]
    .slice(0, 500)
    .map(({ label, selected, disabled }) => ({ label, selected, disabled }))
}

export function scrollPage(top: number | null, by: number): { top: number; width: number; height: number } {
  scrollTo({ top: top ?? scrollY + by, behavior: 'instant' })
  const { scrollWidth: width, scrollHeight: height } = document.documentElement
  return { top: Math.round(scrollY), width, height }
}

export function shows(text: string | null, selector: string | null): boolean {
  const element = document.querySelector(selector ?? 'body')
  return (
    element instanceof Element &&
    element.checkVisibility() &&
    (text === null || (element instanceof HTMLElement && element.innerText.includes(text)))
  )
}

/** Resolves once fonts are in, animations that end have ended, and that has been painted. */
export async function settled(): Promise<boolean> {
  const ending = document
    .getAnimations()
    .filter((animation) => animation.effect?.getComputedTiming().endTime !== Infinity)
  const limit = new Promise((resolve) => setTimeout(resolve, 2000))
  await Promise.race([
    limit,
    Promise.allSettled([document.fonts.ready, ...ending.map((animation) => animation.finished)]),
  ])
  await Promise.race([
    limit,
    new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))),
  ])
  return true
}

export function find(selector: string): Element | null {
  return document.querySelector(selector)
}
