export const darkScheme = matchMedia('(prefers-color-scheme: dark)')

/** A design token's value now, for the libraries that do not read CSS. */
export function token(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim()
}
