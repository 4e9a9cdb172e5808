// node tests/comparisons/measure.mjs FOLDER [PAGES] [DESIGNS]
// Counts false alarms and missed faults. It needs Chromium, pdftocairo and ImageMagick, and keeps its pictures in FOLDER.
import { existsSync, readFileSync } from 'node:fs'
import path from 'node:path'
import { runnerImport } from 'vite'
import { draw } from './draw.mjs'
import { FAULTS, PAGES } from './pages.mjs'

const DESIGNS = '1.same 1.lcd 1.hinted 1.unhinted 1.halved 1.cairo 1.jpeg 2.unhinted 2.cairo'
const [folder, pages = Object.keys(PAGES).join(' '), designs = DESIGNS] = process.argv.slice(2)
const load = async (name) =>
  (await runnerImport(path.join(import.meta.dirname, '../../src/main/browser', name))).module
const read = (...parts) => readFileSync(path.join(folder, parts.join('.')))

if (!existsSync(folder)) await draw(folder, (await load('compare-in-page.ts')).listTextLines)
const { comparePictures } = await load('compare-pictures.ts')
for (const design of designs.split(' ')) {
  const scale = Number(design[0])
  const wrong = []
  for (const page of pages.split(' ')) {
    for (const [index, fault] of ['', ...Object.keys(FAULTS)].entries()) {
      const lines = JSON.parse(read(page, scale, `page${index}.json`), (_, value) =>
        typeof value === 'number' ? value * scale : value,
      )
      const pictures = { design: read(page, design, 'png'), result: read(page, scale, `page${index}.png`) }
      const isLossy = design.endsWith('jpeg')
      const { regions } = comparePictures({ ...pictures, orientation: 1, lines, scale, isLossy })
      if (fault && regions.length === 0) wrong.push(`${page}: missed "${fault}"`)
      if (fault || regions.length === 0) continue
      // With a false alarm, every fault would count as found.
      wrong.push(`${page}: false alarm at ${regions.map(({ area }) => Object.values(area)).join(' ')}`)
      break
    }
  }
  console.log([design, ...wrong].join('\n  '))
}
