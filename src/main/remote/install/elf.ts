// The parts of a 64-bit, little-endian ELF program that say which shared libraries it needs. See `man 5 elf`.

const SHT_DYNAMIC = 6
const SHT_DYNSYM = 11
const SHT_GNU_VERNEED = 0x6ffffffe
const SHT_GNU_VERSYM = 0x6fffffff
const DT_NEEDED = 1
const DT_VERNEED = 0x6ffffffe
const STB_WEAK = 2
const ANY_VERSION = 1
const DYNAMIC_BYTES = 16
const SYMBOL_BYTES = 24

/** What even the smallest glibc system has. */
const BASIC_LIBRARY = /^(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)\.so|ld-linux)/

interface Section {
  bytes: Buffer
  /** Reads a name from the section's table of strings. */
  readName(offset: number): string
}

function findSection(program: Buffer, type: number): Section {
  const table = Number(program.readBigUInt64LE(0x28))
  const headers = Array.from({ length: program.readUInt16LE(0x3c) }, (_, at) =>
    program.subarray(table + at * program.readUInt16LE(0x3a)),
  )
  function readContent(header: Buffer | undefined): Buffer {
    if (!header) throw new Error(`The program has no ELF section of type ${type}.`)
    const start = Number(header.readBigUInt64LE(0x18))
    return program.subarray(start, start + Number(header.readBigUInt64LE(0x20)))
  }
  const header = headers.find((one) => one.readUInt32LE(4) === type)
  return {
    bytes: readContent(header),
    readName(offset) {
      const strings = readContent(header && headers[header.readUInt32LE(0x28)])
      return strings.toString('latin1', offset, strings.indexOf(0, offset))
    },
  }
}

function splitEntries(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: bytes.length / size }, (_, at) => bytes.subarray(at * size, (at + 1) * size))
}

/** The offsets of a linked list's items. Each holds, at `nextField`, the distance to the next. */
function followList(bytes: Buffer, first: number, nextField: number): number[] {
  const distance = bytes.readUInt32LE(first + nextField)
  return [first, ...(distance === 0 ? [] : followList(bytes, first + distance, nextField))]
}

/** Takes the other libraries out of the list of needed versions. Gives the offset at which the list now starts. */
function dropVersions(program: Buffer): number {
  const needs = findSection(program, SHT_GNU_VERNEED)
  const { bytes } = needs
  const all = followList(bytes, 0, 12)
  const kept = all.filter((at) => BASIC_LIBRARY.test(needs.readName(bytes.readUInt32LE(at + 4))))
  const dropped = all
    .filter((at) => !kept.includes(at))
    .flatMap((at) => followList(bytes, at + bytes.readUInt32LE(at + 8), 12))
    .map((at) => bytes.readUInt16LE(at + 6))
  kept.forEach((at, index) => bytes.writeUInt32LE((kept[index + 1] ?? at) - at, at + 12))
  for (const version of splitEntries(findSection(program, SHT_GNU_VERSYM).bytes, 2)) {
    if (dropped.includes(version.readUInt16LE())) version.writeUInt16LE(ANY_VERSION)
  }
  return kept[0] ?? 0
}

/**
 * Changes a program in memory, so that it starts with only the basic libraries. Its imported symbols become weak,
 * which lets the loader leave them empty. The program must then never call into another library.
 */
export function keepBasicLibraries(program: Buffer): void {
  const dynamic = findSection(program, SHT_DYNAMIC)
  const entries = splitEntries(dynamic.bytes, DYNAMIC_BYTES).filter(
    (entry) =>
      entry.readUInt32LE() !== DT_NEEDED || BASIC_LIBRARY.test(dynamic.readName(entry.readUInt32LE(8))),
  )
  const versions = entries.find((entry) => entry.readUInt32LE() === DT_VERNEED)
  versions?.writeBigUInt64LE(versions.readBigUInt64LE(8) + BigInt(dropVersions(program)), 8)
  Buffer.concat(entries, dynamic.bytes.length).copy(dynamic.bytes)

  for (const symbol of splitEntries(findSection(program, SHT_DYNSYM).bytes, SYMBOL_BYTES).slice(1)) {
    const isImported = symbol.readUInt16LE(6) === 0
    if (isImported) symbol.writeUInt8((STB_WEAK << 4) | (symbol.readUInt8(4) & 0xf), 4)
  }
}
