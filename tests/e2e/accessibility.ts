import AxeBuilder from '@axe-core/playwright'
import { expect, type Page } from '@playwright/test'

async function seriousFindings(page: Page) {
  // Its usual way opens a second page, which Electron does not allow.
  const axe = new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ['violations'] })
  return (await axe.analyze()).violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`))
}

/** It asks again until the screen has settled, since colours are wrong while something fades in. */
export async function expectAccessible(page: Page) {
  await expect.poll(() => seriousFindings(page)).toEqual([])
}
