// These run inside the page, like those of `in-page.ts`.

/** Picks an option by its label or value. Gives the labels where there is no such option. */
export function choose(select: HTMLSelectElement, wanted: string | number): string[] | null {
  const options = [...select.options].filter((option) => !option.matches(':disabled'))
  const option = options.find(({ index, label, value }) => [index, label, value].includes(wanted))
  if (!option) return options.map(({ label }) => label)
  select.selectedIndex = option.index
  for (const type of ['input', 'change']) select.dispatchEvent(new Event(type, { bubbles: true }))
  return null
}

/**
 * Gives the focus to an element, and with `text` readies it so that typing replaces what it holds. Lists and pickers
 * take no typing, and are set. With no element, typing goes on where the focus is.
 */
export function enter(target: Element | null, text: string | null): 'ready' | 'set' | { refusal: string } {
  let element = target ?? document.activeElement
  while (!target && element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement
  if (element instanceof HTMLLabelElement) element = element.control
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return { refusal: 'takes no text' }
  if (element.matches(':disabled')) return { refusal: 'is disabled' }
  if (!element.checkVisibility({ visibilityProperty: true })) return { refusal: 'is not visible' }
  const isEditable = element instanceof HTMLElement && element.isContentEditable
  element.focus()
  if (target && isEditable && (text !== null || !element.matches(':focus-within')))
    getSelection()?.selectAllChildren(element)
  const hasFocus = element.matches(':focus-within, body') || (isEditable && element.matches(':focus *'))
  if (!hasFocus && target) return { refusal: 'cannot take the focus' }
  if (text === null || isEditable || (!target && element instanceof HTMLIFrameElement)) return 'ready'

  if (element instanceof HTMLSelectElement) {
    const labels = choose(element, text)
    return labels ? { refusal: `has no such option. There are: ${labels.join(', ')}` } : 'set'
  }
  if (!(element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement))
    return { refusal: 'takes no text' }
  if (element.readOnly) return { refusal: 'is read-only' }
  if (/^(checkbox|radio|file|button|submit|reset|image)$/.test(element.type))
    return { refusal: 'takes no text' }
  const example = new Map([
    ['date', '2030-12-31'],
    ['time', '23:59'],
    ['datetime-local', '2030-12-31T23:59'],
    ['month', '2030-12'],
    ['week', '2030-W52'],
    ['color', '#00ff00'],
    ['range', `${element.value}, within its range and steps`],
  ]).get(element.type)
  if (!example) {
    if (target) element.select()
    return 'ready'
  }
  const before = element.value
  element.value = text
  const isTaken = {
    range: Number(element.value) === parseFloat(text),
    color: element.value === text.toLowerCase(),
  }
  if (
    !(element.type === 'range' || element.type === 'color' ? isTaken[element.type] : element.value || !text)
  ) {
    element.value = before
    return { refusal: `takes a value such as ${example}` }
  }
  for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, { bubbles: true }))
  return 'set'
}

/** `null` for what is no field, and for a password. */
export function valueOf(element: Element): string | null {
  const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement
  return isField && element.type !== 'password' ? element.value : null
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
