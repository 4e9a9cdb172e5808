import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useQuery } from '../../state/core/query'
import { ExtensionRow, Intro, List } from './Section'

export function LanguageServers({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('languageServers.list', { root })
  return (
    <>
      <Intro text={t('languageServers.intro')} />
      <List root={root} reply={reply} empty={t('languageServers.empty')}>
        {({ language, files, server, wanted, needsEntry }, index) => (
          <ExtensionRow key={index} name={language} state={t('languageServers.files', { count: files })}>
            <p>
              {server
                ? t('languageServers.served', { server })
                : t(needsEntry ? 'languageServers.unknown' : 'languageServers.missing', { wanted })}
            </p>
          </ExtensionRow>
        )}
      </List>
    </>
  )
}
