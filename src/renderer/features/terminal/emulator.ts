import '@xterm/xterm/css/xterm.css'
import { FitAddon } from '@xterm/addon-fit'
import { Unicode11Addon } from '@xterm/addon-unicode11'
import { Terminal } from '@xterm/xterm'
import { t } from 'i18next'
import { MAX_COLUMNS, MAX_ROWS, SCROLLBACK_LINES } from '#contract/terminal-commands'
import { copyText, openLink, useApp } from '../../state/core/app-state'
import { resizeTerminal, showTerminal, type TerminalRef, writeToTerminal } from '../../state/core/terminal'
import { darkScheme } from '../../ui/theme'
import { terminalAppearance, terminalTheme } from './appearance'

interface EmulatorListener {
  onSelection: (hasSelection: boolean) => void
  onSend: () => void
  /** Returns whether the key has been used, and is not for the shell. */
  onEnter: () => boolean
}

export interface Emulator {
  xterm: Terminal
  dispose: () => void
}

function handleKeys(xterm: Terminal, isMac: boolean, { onSend, onEnter }: EmulatorListener): void {
  xterm.attachCustomKeyEventHandler((event) => {
    if (event.type !== 'keydown') return true
    const key = event.key.toLowerCase()
    const isCommand = !event.altKey && (isMac ? event.metaKey : event.ctrlKey && event.shiftKey)
    // The browser pastes by itself, so the page needs no permission to read the clipboard.
    if (isCommand && key === 'v') return false
    if (isCommand && key === 'c') {
      if (xterm.hasSelection()) void copyText(xterm.getSelection())
    } else if (isCommand && key === 'a') xterm.selectAll()
    else if (isCommand && key === 'enter') onSend()
    else if (key !== 'enter' || !onEnter()) return true
    event.preventDefault()
    return false
  })
}

/** Draws a terminal in `element` and joins it to its shell. */
export function openEmulator(element: HTMLElement, at: TerminalRef, listener: EmulatorListener): Emulator {
  const { platform } = useApp.getState()
  const isMac = platform === 'mac'
  const xterm = new Terminal({
    ...terminalAppearance(),
    scrollback: SCROLLBACK_LINES,
    allowProposedApi: true,
    logLevel: 'off',
    macOptionClickForcesSelection: true,
    ...(platform === 'windows' && { windowsPty: { backend: 'conpty' } }),
    // A link's text can say anything, so its address is shown and a plain click opens nothing.
    linkHandler: {
      activate: (event, url) => (isMac ? event.metaKey : event.ctrlKey) && openLink(url),
      hover: (_event, url) => (element.title = t('terminal.link', { key: isMac ? '⌘' : 'Ctrl', url })),
      leave: () => element.removeAttribute('title'),
    },
  })
  const fitter = new FitAddon()
  xterm.loadAddon(fitter)
  xterm.loadAddon(new Unicode11Addon())
  xterm.unicode.activeVersion = '11'
  Terminal.strings.promptLabel = t('terminal.input')
  xterm.open(element)

  function fit(): void {
    const size = fitter.proposeDimensions()
    if (size?.cols && size.rows) xterm.resize(Math.min(size.cols, MAX_COLUMNS), Math.min(size.rows, MAX_ROWS))
  }
  fit()
  const observer = new ResizeObserver(fit)
  observer.observe(element)

  handleKeys(xterm, isMac, listener)
  xterm.onData((data) => writeToTerminal(at, data))
  xterm.onBinary((data) => writeToTerminal(at, data, true))
  xterm.onResize((size) => resizeTerminal(at, size))
  xterm.onSelectionChange(() => listener.onSelection(xterm.hasSelection()))

  let hide: (() => void) | undefined
  /** A window that is out of sight draws slowly, which would slow down the program. */
  function followVisibility(): void {
    hide?.()
    hide = undefined
    if (document.hidden) return
    xterm.write('\x1bc')
    hide = showTerminal(at, { cols: xterm.cols, rows: xterm.rows }, (data, onDrawn) =>
      xterm.write(data, onDrawn),
    )
  }
  followVisibility()

  function paste(event: ClipboardEvent): void {
    event.preventDefault()
    event.stopPropagation()
    // An escape could end the paste early, and the shell would run the rest.
    xterm.paste((event.clipboardData?.getData('text/plain') ?? '').replaceAll('\x1b', ''))
  }

  const ended = new AbortController()
  const { signal } = ended
  element.addEventListener('paste', paste, { capture: true, signal })
  document.addEventListener('visibilitychange', followVisibility, { signal })
  darkScheme.addEventListener('change', () => (xterm.options.theme = terminalTheme()), { signal })

  return {
    xterm,
    dispose() {
      ended.abort()
      observer.disconnect()
      hide?.()
      xterm.dispose()
    },
  }
}
