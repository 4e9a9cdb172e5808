import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { comparePictures, findChangedView } from '../../../src/main/browser/compare-pictures'
import { decode, encodeJpeg } from '../../../src/main/system/images/pixels'
import { paint, png } from '../../support/pictures'

const sample = (name: string) => readFileSync(new URL(`../../comparisons/samples/${name}`, import.meta.url))
const compare = (design: Uint8Array, result: Uint8Array, more = {}) =>
  comparePictures({ design, result, orientation: 1, scale: 1, isLossy: false, lines: [], ...more })

test.each(['lcd', 'hinted', 'cairo'])(
  'text drawn as %s matches, but not with another digit or shade',
  (name) => {
    const lines = JSON.parse(sample('lines.json').toString())
    const counts = ['page', 'wrong-digit', 'paler'].map(
      (page) => compare(sample(`design-${name}.png`), sample(`${page}.png`), { lines }).regionCount,
    )
    expect(counts).toEqual([0, 1, 1])
  },
)

const box =
  (left: number, colour: [number, number, number]) =>
  (x: number, y: number): [number, number, number] =>
    x >= left && x < left + 50 && y >= 21 && y < 45 ? colour : [255, 255, 255]

test('a box that has moved by a pixel or has a slightly wrong colour differs, and compression does not', () => {
  const page = png(100, 64, box(21, [37, 99, 235]))
  expect(compare(png(100, 64, box(22, [37, 99, 235])), page).regionCount).toBe(2)
  expect(compare(png(100, 64, box(21, [37, 105, 235])), page).regions).toMatchObject([
    { colours: ['#2569eb', '#2563eb'] },
  ])
  const compressed = encodeJpeg(paint(100, 64, box(21, [37, 99, 235])), 80)
  expect(compare(compressed, page, { isLossy: true }).regionCount).toBe(0)
})

test('a change far down a page is shown in its own screenful, and equal pages are not shown', () => {
  const before = png(100, 600, () => [255, 255, 255])
  const after = png(100, 640, (x, y) => box(20, [0, 0, 0])(x, y - 400))
  const view = findChangedView({ before, after, scale: 1, viewHeight: 100 })!
  expect(decode(view.after)).toMatchObject({ width: 100, height: 100 })
  expect(decode(view.after).data).toContain(0)
  expect(decode(view.before).data).not.toContain(0)
  expect(findChangedView({ before, after: before, scale: 1, viewHeight: 100 })).toBeNull()
})
