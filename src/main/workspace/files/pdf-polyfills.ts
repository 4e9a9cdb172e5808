// PDF.js needs these parts of Node 22, and the command line also runs on Node 20. Only the PDF thread loads this file.

type Test = (item: unknown) => boolean

function addMissing(target: object, members: Record<string, unknown>): void {
  for (const [name, value] of Object.entries(members))
    if (!(name in target)) Object.defineProperty(target, name, { value, writable: true, configurable: true })
}

const iteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf([].values())) as object

addMissing(globalThis, { Iterator: { prototype: iteratorPrototype } })
addMissing(iteratorPrototype, {
  filter(this: Iterable<unknown>, test: Test) {
    return [...this].filter(test).values()
  },
  find(this: Iterable<unknown>, test: Test) {
    return [...this].find(test)
  },
  some(this: Iterable<unknown>, test: Test) {
    return [...this].some(test)
  },
  toArray(this: Iterable<unknown>) {
    return [...this]
  },
})
addMissing(Set.prototype, {
  intersection(this: Set<unknown>, other: Set<unknown>) {
    return new Set([...this].filter((item) => other.has(item)))
  },
})
addMissing(ArrayBuffer.prototype, {
  transferToFixedLength(this: ArrayBuffer, length: number = this.byteLength) {
    const copy = new Uint8Array(length)
    copy.set(new Uint8Array(this, 0, Math.min(length, this.byteLength)))
    return copy.buffer
  },
})
