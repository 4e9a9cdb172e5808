import { expect, test } from 'vitest'
import { visibleBounds } from '../../../src/main/desktop/placement'

const area = (x: number, y: number, width: number, height: number) => ({ x, y, width, height })
const laptop = area(0, 30, 1366, 738)
const left = area(-1920, 0, 1920, 1080)

test.each([
  ['the first window fits a small display', undefined, laptop],
  ['a window stays where it was', area(-1800, 40, 1280, 800), area(-1800, 40, 1280, 800)],
  ['one across two displays goes to its larger part', area(-900, 0, 1000, 600), area(-1000, 0, 1000, 600)],
  ['its title bar comes back into reach', area(100, -200, 1000, 600), area(100, 30, 1000, 600)],
  ['one from a display that has gone is centred', area(4000, 0, 1000, 2000), area(183, 30, 1000, 738)],
  ['it is never too small to use', area(10, 40, 1, 1), area(10, 40, 900, 560)],
])('%s', (_title, wanted, expected) => {
  expect(visibleBounds(wanted, [laptop, left], laptop)).toEqual(expected)
})
