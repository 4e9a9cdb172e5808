import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { TrustItem } from '#contract/permissions'
import { ExactText } from '../../ui/ExactText'

/** Those that can do the most come first. */
const KINDS: TrustItem['kind'][] = ['hook', 'server', 'mode', 'sandbox', 'allow', 'folder', 'env', 'setting']

export function TrustItems({ items }: { items: TrustItem[] }): ReactNode {
  const { t } = useTranslation()
  const groups = KINDS.flatMap((kind) => {
    const alike = items.filter((item) => item.kind === kind)
    const files = [...new Set(alike.map((item) => item.file))]
    return files.map((file) => ({ kind, file, listed: alike.filter((item) => item.file === file) }))
  })
  return (
    <div className="trust-items" tabIndex={0}>
      {groups.map(({ kind, file, listed }) => (
        <div key={`${kind} ${file}`}>
          <p className="trust-kind">
            <strong>{t(`trust.kind.${kind}`)}</strong> <ExactText text={file} />
          </p>
          <ul aria-label={t(`trust.kind.${kind}`)}>
            {listed.map((item, index) => (
              <li key={index}>
                <ExactText text={item.text} />
              </li>
            ))}
          </ul>
        </div>
      ))}
    </div>
  )
}
