import { z } from 'zod'

const coordinate = z.int32()
const length = z.int32().positive()

/** The bounds are those of the window when it is not maximised. */
export const placementSchema = z.object({
  x: coordinate,
  y: coordinate,
  width: length,
  height: length,
  maximized: z.boolean(),
})

export type Placement = z.infer<typeof placementSchema>
export type Area = Omit<Placement, 'maximized'>

export const SMALLEST = { width: 900, height: 560 }
const FIRST = { width: 1440, height: 900 }

const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most))

function overlap(one: Area, other: Area): number {
  const width = Math.min(one.x + one.width, other.x + other.width) - Math.max(one.x, other.x)
  const height = Math.min(one.y + one.height, other.y + other.height) - Math.max(one.y, other.y)
  return Math.max(0, width) * Math.max(0, height)
}

/** Puts the whole window on the display that held most of it, or if that is gone, in the middle of `primary`. */
export function visibleBounds(wanted: Area | undefined, displays: readonly Area[], primary: Area): Area {
  const home =
    wanted &&
    displays
      .filter((display) => overlap(wanted, display) > 0)
      .sort((one, other) => overlap(wanted, other) - overlap(wanted, one))[0]
  const display = home ?? primary
  const width = clamp((wanted ?? FIRST).width, SMALLEST.width, display.width)
  const height = clamp((wanted ?? FIRST).height, SMALLEST.height, display.height)
  const spare = { x: display.width - width, y: display.height - height }
  const along = (axis: 'x' | 'y'): number =>
    clamp(
      wanted && home ? wanted[axis] : display[axis] + Math.round(spare[axis] / 2),
      display[axis],
      display[axis] + spare[axis],
    )
  return { x: along('x'), y: along('y'), width, height }
}
