import { ArrowLeft, ArrowRight, ExternalLink, RotateCw, SquareDashedMousePointer } from 'lucide-react'
import { type ReactNode, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { BLANK_PAGE, DEVICES, type PageState } from '#contract/preview'
import { openLink } from '../../state/core/app-state'
import { perform } from '../../state/core/refusals'
import type { SessionRef } from '../../state/session/sessions'
import { IconButton } from '../../ui/Button'
import { Select } from '../../ui/Form'

const DEVICE_NAMES = ['desktop', 'tablet', 'phone'] as const
type Size = (typeof DEVICE_NAMES)[number] | 'fit' | 'custom'

interface ToolbarProps {
  session: SessionRef
  page: PageState
  servers: string[]
  isShown: boolean
  isPicking: boolean
  /** The page takes the panel's size. */
  fits: boolean
  onPicking: (isPicking: boolean) => void
  onFits: (fits: boolean) => void
}

export function Toolbar(props: ToolbarProps): ReactNode {
  const { session, page, servers, isShown, isPicking, fits, onPicking, onFits } = props
  const { t } = useTranslation()
  const listId = useId()
  const [typed, setTyped] = useState<string | null>(null)
  const { url, viewport } = page
  const address = typed ?? (url === BLANK_PAGE ? '' : url)
  const device = DEVICE_NAMES.find(
    (name) => DEVICES[name].width === viewport.width && DEVICES[name].height === viewport.height,
  )
  const size = device ?? (fits ? 'fit' : 'custom')
  const sizes: [Size, string][] = [
    ...DEVICE_NAMES.map((name): [Size, string] => [
      name,
      `${t(`preview.device.${name}`)} ${DEVICES[name].width} × ${DEVICES[name].height}`,
    ]),
    ['fit', t('preview.device.fit')],
  ]
  if (size === 'custom') sizes.push(['custom', `${viewport.width} × ${viewport.height}`])

  const go = (to: 'back' | 'forward' | 'reload'): void => void perform('preview.go', { ...session, to })
  function choose(chosen: Size): void {
    onFits(chosen === 'fit')
    if (chosen !== 'fit' && chosen !== 'custom')
      void perform('preview.resize', { ...session, viewport: DEVICES[chosen] })
  }

  return (
    <div className="preview-bars" data-loading={page.isLoading}>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          if (address.trim())
            void perform('preview.open', { ...session, address }).then(({ ok }) => ok && setTyped(null))
        }}
      >
        <IconButton
          icon={ArrowLeft}
          label={t('preview.back')}
          disabled={!page.canGoBack}
          onClick={() => go('back')}
        />
        <IconButton
          icon={ArrowRight}
          label={t('preview.forward')}
          disabled={!page.canGoForward}
          onClick={() => go('forward')}
        />
        <IconButton
          icon={RotateCw}
          label={t('preview.reload')}
          disabled={url === BLANK_PAGE}
          onClick={() => go('reload')}
        />
        <input
          className="input"
          aria-label={t('preview.address')}
          placeholder={t('preview.addressHint')}
          list={listId}
          spellCheck={false}
          value={address}
          onChange={({ target }) => setTyped(target.value)}
          onFocus={({ target }) => target.select()}
          onBlur={() => setTyped(null)}
        />
        <datalist id={listId}>
          {servers.map((server) => (
            <option key={server} value={server} />
          ))}
        </datalist>
      </form>
      {isShown && (
        <div>
          <Select label={t('preview.size')} value={size} options={sizes} onChange={choose} />
          <span className="small-print muted truncate">{isPicking && t('preview.picking')}</span>
          <IconButton
            icon={SquareDashedMousePointer}
            label={t('preview.pick')}
            aria-pressed={isPicking}
            onClick={() => onPicking(!isPicking)}
          />
          <IconButton
            icon={ExternalLink}
            label={t('preview.external')}
            disabled={!url.startsWith('http')}
            onClick={() => openLink(url)}
          />
        </div>
      )}
    </div>
  )
}
