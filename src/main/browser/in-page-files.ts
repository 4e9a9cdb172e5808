import { buildSelector } from './in-page'

// These functions run inside the page, under the same limits as those of in-page.ts.

/** The file input that an element is, labels or holds. Pages often hide it behind something nicer. */
export function findFileInput(element: Element): Element | null {
  const own = element.closest('label')?.control ?? element
  const inputs = own.matches('input[type=file]') ? [own] : element.querySelectorAll('input[type=file]')
  return inputs.length === 1 ? (inputs[0] ?? null) : null
}

export function inspectFileInput(input: HTMLInputElement): {
  selector: string
  isMultiple: boolean
  isDisabled: boolean
} {
  return {
    selector: buildSelector(input),
    isMultiple: input.multiple,
    isDisabled: input.matches(':disabled'),
  }
}

export function createFileInput(): Element {
  return Object.assign(document.createElement('input'), { type: 'file', multiple: true })
}

/** Drops the files of `holder` on the middle of `zone`. False if the page does not take them. */
export function dropFiles(zone: Element, holder: HTMLInputElement): boolean {
  const dataTransfer = new DataTransfer()
  for (const file of holder.files ?? []) dataTransfer.items.add(file)
  const { x, y, width, height } = zone.getBoundingClientRect()
  const [clientX, clientY] = [x + width / 2, y + height / 2]
  const top = document.elementFromPoint(clientX, clientY)
  const target = top && zone.contains(top) ? top : zone
  const options = { dataTransfer, clientX, clientY, bubbles: true, cancelable: true, composed: true }
  const isHandled = (type: string): boolean => !target.dispatchEvent(new DragEvent(type, options))
  isHandled('dragenter')
  const isTaken = isHandled('dragover') || (target instanceof HTMLElement && target.isContentEditable)
  isHandled(isTaken ? 'drop' : 'dragleave')
  return isTaken
}
