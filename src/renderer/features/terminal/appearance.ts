import type { ITerminalOptions, ITheme } from '@xterm/xterm'
import { logError } from '../../state/core/bridge'
import { darkScheme, token } from '../../ui/theme'

export function terminalTheme(): ITheme {
  const isDark = darkScheme.matches
  return {
    background: token('surface'),
    foreground: token('text'),
    cursor: token('accent'),
    cursorAccent: token('on-accent'),
    selectionBackground: `${token('accent')}47`,
    selectionInactiveBackground: `${token('accent')}29`,
    scrollbarSliderBackground: token('border-strong'),
    scrollbarSliderHoverBackground: token('faint'),
    scrollbarSliderActiveBackground: token('faint'),
    black: token(isDark ? 'border-strong' : 'text'),
    red: token('danger'),
    green: token('accent'),
    yellow: token('attention'),
    blue: token('syntax-name'),
    magenta: token('syntax-keyword'),
    cyan: token('syntax-number'),
    white: token(isDark ? 'text' : 'border-strong'),
    brightBlack: token('syntax-comment'),
    brightRed: token('danger'),
    brightGreen: token('accent-hover'),
    brightYellow: token('attention-text'),
    brightBlue: token('syntax-name'),
    brightMagenta: token('syntax-keyword'),
    brightCyan: token('syntax-number'),
    brightWhite: token(isDark ? 'text' : 'raised'),
  }
}

export function terminalAppearance(): ITerminalOptions {
  return {
    theme: terminalTheme(),
    // The bundled font has no box drawing, and that of a Chinese font is two cells wide.
    fontFamily: token('font-mono').replace(',', ", Menlo, Consolas, 'DejaVu Sans Mono',"),
    fontSize: parseInt(token('text-small')),
    fontWeightBold: 600,
    // Programs choose colours for a background that they can only guess.
    minimumContrastRatio: 4.5,
  }
}

/** xterm measures its cells once, so the font has to be there first. */
export async function loadTerminalFont(): Promise<void> {
  await document.fonts.load(`${token('text-small')} ${token('font-mono')}`).catch(logError)
}
