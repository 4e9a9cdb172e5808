/**
 * Runs inside a page. Waits until the page has stopped loading and changing, and stills whatever moves, so that two
 * pictures of the same page are equal. Gives the document's height.
 */
export async function comeToRest(): Promise<number> {
  const [quietMs, limit] = [300, performance.now() + 2500]
  let changedAt = performance.now()
  const touch = (): number => (changedAt = performance.now())
  new MutationObserver(touch).observe(document, { subtree: true, childList: true, characterData: true })
  new PerformanceObserver(touch).observe({ type: 'resource' })
  await document.fonts.ready
  while (performance.now() < Math.min(changedAt + quietMs, limit))
    await new Promise((resolve) => setTimeout(resolve, 50))
  for (const animation of document.getAnimations()) {
    if (animation.effect?.getComputedTiming().endTime === Infinity) animation.cancel()
    else animation.finish()
  }
  // The caret blinks.
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur()
  return document.documentElement.scrollHeight
}
