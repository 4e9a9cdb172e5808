import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Content, TextContent } from '#contract/review'
import { chooseEncoding, saveEncoding, useChosenEncoding } from '../../state/review/encodings'
import { Button } from '../../ui/Button'

const ENCODINGS = [
  ['utf-8', 'UTF-8', 'unicode'],
  ['gbk', 'GBK', 'simplified'],
  ['gb18030', 'GB18030', 'simplified'],
  ['big5', 'Big5', 'traditional'],
  ['shift_jis', 'Shift JIS', 'japanese'],
  ['euc-jp', 'EUC-JP', 'japanese'],
  ['euc-kr', 'EUC-KR', 'korean'],
  ['windows-1252', 'Windows-1252', 'western'],
  ['windows-1250', 'Windows-1250', 'central'],
  ['windows-1251', 'Windows-1251', 'cyrillic'],
  ['koi8-r', 'KOI8-R', 'cyrillic'],
  ['utf-16le', 'UTF-16 LE', 'unicode'],
  ['utf-16be', 'UTF-16 BE', 'unicode'],
] as const
const SCRIPTS = [...new Set(ENCODINGS.map(([, , script]) => script))]

interface EncodingProps {
  root: string
  path: string
  content: TextContent
}

function findLabel(encoding: string): string | undefined {
  return ENCODINGS.find(([name]) => name === encoding)?.[1]
}

/** Reads the file again in another encoding, and converts nothing. UTF-16 without a mark is binary until then. */
export function EncodingPicker({
  root,
  path,
  content,
  isUnsaved,
}: Omit<EncodingProps, 'content'> & { content: Content; isUnsaved: boolean }): ReactNode {
  const { t } = useTranslation()
  if (content.kind !== 'text' && content.kind !== 'binary') return null
  const { encoding, bom } = content.kind === 'text' ? content : { encoding: '', bom: false }
  const lock = bom ? 'marked' : isUnsaved ? 'unsaved' : null
  return (
    <select
      className="encoding-picker"
      aria-label={t('encoding.label')}
      title={t(`encoding.${lock ?? 'choose'}`)}
      disabled={lock !== null}
      value={encoding}
      onChange={({ target }) => chooseEncoding(root, path, target.value)}
    >
      {!findLabel(encoding) && (
        <option value={encoding} disabled>
          {encoding.toUpperCase() || t('encoding.label')}
        </option>
      )}
      {SCRIPTS.map((script) => (
        <optgroup key={script} label={t(`encoding.scripts.${script}`)}>
          {ENCODINGS.filter((row) => row[2] === script).map(([name, label]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </optgroup>
      ))}
    </select>
  )
}

/** Says that the encoding does not fit, or offers one that does to the whole project. */
export function EncodingNote({ root, path, content }: EncodingProps): ReactNode {
  const { t } = useTranslation()
  const choice = useChosenEncoding(root, path)
  const encoding = findLabel(content.encoding) ?? content.encoding.toUpperCase()
  if (!content.lossless) {
    return (
      <p className="file-note encoding-note encoding-note-attention" role="status">
        {t(content.bom ? 'encoding.damaged' : 'encoding.undecoded', { encoding })}
      </p>
    )
  }
  if (choice?.encoding !== content.encoding || choice.encoding.startsWith('utf')) return null
  return (
    <div className="file-note encoding-note">
      <span role="status">{t(choice.isSaved ? 'encoding.saved' : 'encoding.chosen', { encoding })}</span>
      {!choice.isSaved && (
        <Button onClick={() => void saveEncoding(root, path, choice.encoding)}>{t('encoding.save')}</Button>
      )}
    </div>
  )
}
