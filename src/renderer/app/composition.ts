const IME_KEY_CODE = 229

/**
 * Keys that belong to an input method reach no handler at all: Enter confirms a candidate and Escape
 * drops it. Stopping them at the top covers every input, menu and dialog, the libraries' included.
 */
export function shieldComposition(): void {
  window.addEventListener(
    'keydown',
    (event) => {
      // Some input methods end the composition first and leave only the key code to go by.
      if (event.isComposing || event.keyCode === IME_KEY_CODE) event.stopImmediatePropagation()
    },
    { capture: true },
  )
}
