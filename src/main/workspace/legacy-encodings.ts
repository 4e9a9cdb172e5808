import { analyse } from 'chardet'
import iconv from 'iconv-lite'

const SAMPLE_BYTES = 16_384
/** Scores this close to the best are a tie, which chardet's letter frequencies settle. */
const TIE = 0.05
/** What chardet gives any multi-byte encoding that is merely possible. */
const NO_EVIDENCE = 10
const CONVINCING = 35

interface Candidate {
  encoding: string
  chardetNames: string[]
  /** From 0 to 1: how much the bytes look like everyday text in this encoding. */
  score(sample: Buffer): number
}

/** The first and last lead byte of a block of characters, its lowest trail byte, and how usual it is. */
type Block = [firstLead: number, lastLead: number, lowestTrail: number, weight: number]

/** On a tie that chardet cannot settle, the earlier one wins. */
const CANDIDATES: Candidate[] = [
  { encoding: 'windows-1252', chardetNames: ['windows-1252', 'ISO-8859-1'], score: westernScore },
  doubleByte('gb18030', 'GB18030', [
    [0xa1, 0xa3, 0xa1, 1],
    [0xb0, 0xd7, 0xa1, 1],
    [0x81, 0xfe, 0x30, 0.45],
  ]),
  doubleByte('shift_jis', 'Shift_JIS', [
    [0x81, 0x83, 0x40, 1],
    [0x88, 0x98, 0x40, 1],
    [0x99, 0x9f, 0x40, 0.4],
    [0xe0, 0xea, 0x40, 0.3],
  ]),
  doubleByte('cp950', 'Big5', [
    [0xa1, 0xc6, 0x40, 1],
    [0xc9, 0xf9, 0x40, 0.3],
  ]),
  doubleByte('euc-kr', 'EUC-KR', [
    [0xa1, 0xa3, 0xa1, 1],
    [0xb0, 0xc8, 0xa1, 1],
  ]),
  doubleByte('euc-jp', 'EUC-JP', [
    [0xa1, 0xa5, 0xa1, 1],
    [0xb0, 0xcf, 0xa1, 1],
  ]),
  { encoding: 'windows-1251', chardetNames: ['windows-1251'], score: cyrillicScore },
]

/**
 * Names the encoding of text that is not valid UTF-8. Chardet alone needs whole sentences and takes a
 * source file with one short comment for Latin-1, so it only settles ties and names rarer alphabets.
 */
export function guessLegacyEncoding(bytes: Buffer): string {
  const sample = nonAsciiLines(bytes)
  if (isDamagedUtf8(sample)) return 'utf-8'

  const opinions = analyse(sample)
  const scored = CANDIDATES.map((candidate) => ({
    encoding: candidate.encoding,
    score: candidate.score(sample),
    confidence: Math.max(
      NO_EVIDENCE,
      opinions.find(({ name }) => candidate.chardetNames.includes(name))?.confidence ?? 0,
    ),
  }))
  const best = Math.max(...scored.map(({ score }) => score))
  const { encoding, confidence } = scored
    .filter(({ score }) => score >= best - TIE)
    .reduce((chosen, other) => (other.confidence > chosen.confidence ? other : chosen))

  const [first] = opinions
  const undecided = encoding.startsWith('windows-') || best < 0.4
  if (undecided && first && first.confidence >= Math.max(CONVINCING, confidence + 10)) {
    const name = first.name.toLowerCase()
    if (/^(windows-|koi8-|iso-8859-[2-9])/.test(name) && iconv.encodingExists(name)) return name
  }
  // Programs that expect GBK cannot read the four-byte characters that GB18030 adds to it.
  return encoding === 'gb18030' && !usesFourByteCharacters(bytes) ? 'gbk' : encoding
}

function nonAsciiLines(bytes: Buffer): Buffer {
  let sample = ''
  for (const [line] of bytes.toString('latin1').matchAll(/[^\r\n]+/g)) {
    const first = line.search(/[\x80-\xff]/)
    if (first >= 0) sample += `${line.slice(Math.max(0, first - 200), first + SAMPLE_BYTES)}\n`
    if (sample.length >= SAMPLE_BYTES) break
  }
  return Buffer.from(sample, 'latin1')
}

/** Other encodings form valid UTF-8 only by chance, and then seldom the characters that people use. */
function isDamagedUtf8(sample: Buffer): boolean {
  const text = sample.toString()
  const broken = count(text, /\ufffd/g)
  const usual = count(text, /[\u00a0-\u00ff\u2010-\u2027\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]/g)
  return (
    (usual >= 2 && usual > broken) ||
    count(text, /[\u0080-\ufffc]/g) >= 4 * broken ||
    /[\u4e00-\u9fff]{4}/.test(text)
  )
}

function usesFourByteCharacters(bytes: Buffer): boolean {
  for (let index = 0; index < bytes.length; index++) {
    if ((bytes[index] ?? 0) <= 0x80) continue
    const trail = bytes[++index] ?? 0
    if (trail >= 0x30 && trail <= 0x39) return true
  }
  return false
}

function doubleByte(encoding: string, chardetName: string, blocks: Block[]): Candidate {
  function score(sample: Buffer): number {
    let total = 0
    let characters = 0
    for (let index = 0; index < sample.length; index++) {
      const lead = sample[index] ?? 0
      if (lead < 0x80) continue
      const trail = sample[++index] ?? 0
      total +=
        blocks.find(([first, last, lowest]) => lead >= first && lead <= last && trail >= lowest)?.[3] ?? 0
      characters++
    }
    return (total - count(iconv.decode(sample, encoding), /[\ufffd\ue000-\uf8ff]/g)) / characters
  }
  return { encoding, chardetNames: [chardetName], score }
}

/** Western text has its accents and signs one or two at a time, among ASCII letters. */
function westernScore(sample: Buffer): number {
  return scoreRuns(iconv.decode(sample, 'windows-1252'), (run, touchesLetter) => {
    if (/[\ufffdƒ‚†‡ˆ‰‹¤¦¨¬¯¸]/.test(run)) return 0
    if (run.length === 1) return 1
    if (/^[«»“”„‘’…–—¡¿\u00a0]*(?:[ß-ÿœ]{1,3}|[À-Ý][ß-ÿ]?)[«»“”‘’…–—\u00a0]*$/.test(run)) {
      return touchesLetter ? 0.9 : 0.5
    }
    return 0.3
  })
}

/** Cyrillic text has whole words outside ASCII, in lower case after their first letter. */
function cyrillicScore(sample: Buffer): number {
  return scoreRuns(iconv.decode(sample, 'windows-1251'), (run, touchesLetter) => {
    if (touchesLetter || !/^«?\p{sc=Cyrillic}[а-яёіїє]*»?$/u.test(run)) return 0
    return run.length > 2 ? 0.9 : 0.4
  })
}

function scoreRuns(text: string, weigh: (run: string, touchesLetter: boolean) => number): number {
  let total = 0
  let characters = 0
  for (const { 0: run, index } of text.matchAll(/[\u0080-\uffff]+/g)) {
    total += run.length * weigh(run, /[a-z]/i.test(text.charAt(index - 1) + text.charAt(index + run.length)))
    characters += run.length
  }
  return total / characters
}

function count(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0
}
