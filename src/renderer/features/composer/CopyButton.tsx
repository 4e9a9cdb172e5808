import { Check, Copy } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { copyText } from '../../state/core/app-state'
import { IconButton } from '../../ui/Button'

export function CopyButton({ label, text }: { label: string; text: string }): ReactNode {
  const { t } = useTranslation()
  const [isCopied, setCopied] = useState(false)
  return (
    <IconButton
      icon={isCopied ? Check : Copy}
      label={isCopied ? t('transcript.copied') : label}
      onClick={() => void copyText(text).then(setCopied)}
      onBlur={() => setCopied(false)}
    />
  )
}
