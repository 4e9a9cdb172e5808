import './syntax.css'
import { Check, Copy } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { copyText } from '../../state/core/app-state'
import { IconButton } from '../../ui/Button'

const CONFIRMATION_MS = 1500

export function CodeBlock({ children }: { children?: ReactNode }): ReactNode {
  const { t } = useTranslation()
  const code = useRef<HTMLPreElement>(null)
  const [copied, setCopied] = useState(false)

  async function copy(): Promise<void> {
    // Without the last line break, which would run a command as it is pasted.
    setCopied(await copyText(code.current?.textContent.replace(/\n$/, '') ?? ''))
    setTimeout(() => setCopied(false), CONFIRMATION_MS)
  }

  return (
    <div className="code-block">
      <pre ref={code} tabIndex={0}>
        {children}
      </pre>
      <IconButton
        icon={copied ? Check : Copy}
        label={t(copied ? 'transcript.copied' : 'transcript.copy')}
        onClick={() => void copy()}
      />
    </div>
  )
}
