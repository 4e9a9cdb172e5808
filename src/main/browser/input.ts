import { setTimeout as sleep } from 'node:timers/promises'
import type { Aim, Point } from './elements'
import type { BrowserPage } from './page'

const MODIFIERS = { alt: 1, control: 2, ctrl: 2, meta: 4, cmd: 4, shift: 8 }
const COMMAND_KEYS = MODIFIERS.control | MODIFIERS.meta
const KEY_CODES = {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Escape: 27,
  ' ': 32,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Delete: 46,
}
/** On macOS the menu handles these keys, and input from DevTools does not pass the menu. */
const EDITING = new Map(Object.entries({ a: 'selectAll', z: 'undo' }))
/** Pages and libraries take a press for a drag only after some way, and follow it frame by frame. */
const DRAG = { startPixels: 12, steps: 8, stepMs: 16 }

interface Keys {
  key: string
  code: string
  windowsVirtualKeyCode: number
  modifiers: number
}

function sendMouse(
  page: BrowserPage,
  type: string,
  { point: [x, y], session }: Aim,
  isDown: boolean,
): Promise<unknown> {
  const isMove = type === 'mouseMoved'
  const button = isMove && !isDown ? 'none' : 'left'
  const event = { type, x, y, button, buttons: Number(isDown), clickCount: Number(!isMove) }
  return page.send('Input.dispatchMouseEvent', event, session)
}

export async function moveMouse(page: BrowserPage, aim: Aim): Promise<void> {
  await sendMouse(page, 'mouseMoved', aim, false)
}

export async function click(page: BrowserPage, aim: Aim): Promise<void> {
  await moveMouse(page, aim)
  await sendMouse(page, 'mousePressed', aim, true)
  await sendMouse(page, 'mouseReleased', aim, false)
}

/** On a draggable element, Chromium makes an HTML drag and drop of this. `findEnd` runs once the drag has begun. */
export async function dragMouse(
  page: BrowserPage,
  start: Point,
  findEnd: () => Promise<Point>,
): Promise<void> {
  let at = start
  async function glide([x, y]: Point, steps: number): Promise<void> {
    for (let left = steps; left > 0; left--) {
      at = [at[0] + (x - at[0]) / left, at[1] + (y - at[1]) / left]
      await sendMouse(page, 'mouseMoved', { point: at }, true)
      await sleep(DRAG.stepMs)
    }
  }
  await moveMouse(page, { point: start })
  await sendMouse(page, 'mousePressed', { point: start }, true)
  try {
    await glide([start[0] + DRAG.startPixels, start[1]], 2)
    const end = await findEnd()
    await glide(end, DRAG.steps)
    // The first move over an element only enters it.
    await glide(end, 2)
  } finally {
    await sendMouse(page, 'mouseReleased', { point: at }, false)
  }
}

export async function insertText(page: BrowserPage, text: string): Promise<void> {
  await page.send('Input.insertText', { text })
}

/** Takes a name such as `Enter` or `Shift+Tab`. */
export function parseKeys(keys: string): Keys {
  const names = keys.split(/\+(?=.)/)
  const last = names.pop()?.replace(/^space$/i, ' ') ?? ''
  const known = Object.entries(KEY_CODES).find(([name]) => name.toLowerCase() === last.toLowerCase())
  if (!known && last.length !== 1)
    throw new Error(
      `There is no key ${last}. Give one character, Space, or one of: ${Object.keys(KEY_CODES).join(' ')}`,
    )
  const [key, keyCode] = known ?? [last, /[a-z\d]/i.test(last) ? last.toUpperCase().charCodeAt(0) : 0]
  const modifiers = Object.entries(MODIFIERS).reduce(
    (all, [name, bit]) => (names.some((given) => given.toLowerCase() === name) ? all | bit : all),
    0,
  )
  // A page must not get the user's clipboard.
  if (modifiers & COMMAND_KEYS && /^[cvx]$/i.test(key))
    throw new Error('The clipboard cannot be used. Give the text itself.')
  return { key, code: known ? key.replace(' ', 'Space') : '', windowsVirtualKeyCode: keyCode, modifiers }
}

export async function press(page: BrowserPage, keys: Keys): Promise<void> {
  const { key, modifiers } = keys
  // AltGr counts as Ctrl with Alt, and types a character.
  const isCommand = (modifiers & COMMAND_KEYS) !== 0 && (modifiers & MODIFIERS.alt) === 0
  const text = isCommand ? '' : key === 'Enter' ? '\r' : /^.$/u.test(key) ? key : ''
  const editing = modifiers === MODIFIERS.meta && EDITING.get(key)
  await page.send('Input.dispatchKeyEvent', {
    ...keys,
    type: 'keyDown',
    text,
    commands: editing ? [editing] : [],
  })
  await page.send('Input.dispatchKeyEvent', { ...keys, type: 'keyUp' })
}
