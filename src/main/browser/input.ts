import type { PageInput } from '#contract/preview'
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
/** On macOS the menu handles these keys, and a page without a window has no menu. */
const EDITING = new Map(Object.entries({ a: 'selectAll', c: 'copy', x: 'cut', v: 'paste', z: 'undo' }))

export async function sendInput(page: BrowserPage, input: PageInput): Promise<void> {
  if (input.type === 'text') await page.send('Input.insertText', { text: input.text })
  else if ('key' in input) {
    const { type, key, code, keyCode, modifiers } = input
    // AltGr counts as Ctrl with Alt, and types a character.
    const isCommand = (modifiers & COMMAND_KEYS) !== 0 && (modifiers & MODIFIERS.alt) === 0
    const text = type === 'keyUp' || isCommand ? '' : key === 'Enter' ? '\r' : /^.$/u.test(key) ? key : ''
    const editing = type === 'keyDown' && modifiers === MODIFIERS.meta && EDITING.get(key)
    await page.send('Input.dispatchKeyEvent', {
      type,
      key,
      code,
      modifiers,
      text,
      windowsVirtualKeyCode: keyCode,
      commands: editing ? [editing] : [],
    })
  } else await page.send('Input.dispatchMouseEvent', input)
}

export async function click(page: BrowserPage, x: number, y: number): Promise<void> {
  await sendInput(page, { type: 'mouseMoved', x, y, button: 'none', clickCount: 0, modifiers: 0 })
  for (const type of ['mousePressed', 'mouseReleased'] as const)
    await sendInput(page, { type, x, y, button: 'left', clickCount: 1, modifiers: 0 })
}

/** Takes a name such as `Enter` or `Shift+Tab`. */
export async function press(page: BrowserPage, keys: string): Promise<void> {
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
  for (const type of ['keyDown', 'keyUp'] as const)
    await sendInput(page, { type, key, code: known ? key.replace(' ', 'Space') : '', keyCode, modifiers })
}
