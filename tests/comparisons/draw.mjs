// Draws each page as the preview would, with and without faults, and as several other programs would draw its design.
import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { chromium } from '@playwright/test'
import { FAULTS, PAGES } from './pages.mjs'

/** Settings of fontconfig. Chromium places glyphs on whole pixels, unless it is told otherwise. */
const FONTS = {
  same: { hintstyle: '<const>hintslight</const>', rgba: '<const>none</const>' },
  unhinted: { hinting: '<bool>false</bool>', rgba: '<const>none</const>' },
  hinted: { hintstyle: '<const>hintfull</const>', rgba: '<const>none</const>' },
  lcd: { hintstyle: '<const>hintslight</const>', rgba: '<const>rgb</const>' },
}

async function withEachPage(folder, fonts, scale, work) {
  const edits = Object.entries(FONTS[fonts]).map(([name, value]) => `<edit name="${name}">${value}</edit>`)
  const config = path.join(folder, 'fonts.conf')
  writeFileSync(
    config,
    `<fontconfig><include>/etc/fonts/fonts.conf</include><match target="font">${edits.join('')}</match></fontconfig>`,
  )
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: [`--${fonts === 'unhinted' ? 'enable' : 'disable'}-font-subpixel-positioning`],
    env: { ...process.env, FONTCONFIG_FILE: config },
  })
  const page = await browser.newPage({ viewport: { width: 800, height: 600 }, deviceScaleFactor: scale })
  await page.emulateMedia({ media: 'screen' })
  for (const [name, html] of Object.entries(PAGES)) {
    await page.setContent(html)
    await work(page, name, html)
  }
  await browser.close()
}

/** Writes `PAGE.SCALE.pageN.png` with its lines of text, where 0 has no fault, and `PAGE.SCALE.DESIGN.png`. */
export async function draw(folder, listTextLines) {
  mkdirSync(folder, { recursive: true })
  const file = (...parts) => path.join(folder, parts.join('.'))
  for (const scale of [1, 2]) {
    await withEachPage(folder, 'same', scale, async (page, name, html) => {
      await page.screenshot({ path: file(name, scale, 'same.png') })
      await page.screenshot({ path: file(name, scale, 'jpeg.png'), type: 'jpeg', quality: 80 })
      await page.pdf({ path: file('pdf'), width: '800px', height: '600px', printBackground: true })
      const size = ['-r', 96 * scale, '-W', 800 * scale, '-H', 600 * scale].map(String)
      execFileSync('pdftocairo', ['-png', '-singlefile', ...size, file('pdf'), file(name, scale, 'cairo')])
      for (const [index, fault] of ['', ...Object.values(FAULTS)].entries()) {
        await page.setContent(html)
        await page.evaluate(fault)
        await page.screenshot({ path: file(name, scale, `page${index}.png`) })
        const lines = await page.evaluate(listTextLines)
        writeFileSync(file(name, scale, `page${index}.json`), JSON.stringify(lines))
      }
    })
    for (const fonts of scale === 1 ? ['unhinted', 'hinted', 'lcd'] : ['unhinted'])
      await withEachPage(folder, fonts, scale, (page, name) =>
        page.screenshot({ path: file(name, scale, fonts, 'png') }),
      )
  }
  for (const name of Object.keys(PAGES))
    execFileSync('convert', [file(name, 2, 'unhinted.png'), '-resize', '50%', file(name, 1, 'halved.png')])
}
