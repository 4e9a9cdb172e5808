import { FolderX } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Project } from '#contract/app-state'
import { closeProject, openProject, pickProject } from '../../state/core/projects'
import { Button } from '../../ui/Button'
import { Placeholder } from '../../ui/Placeholder'

export function MissingProject({ project }: { project: Project }): ReactNode {
  const { t } = useTranslation()
  return (
    <Placeholder icon={FolderX} title={t('projects.missingTitle')}>
      <p>
        {t('projects.missingBody')} <code className="detail">{project.root}</code>
      </p>
      <div className="actions">
        <Button onClick={() => openProject(project.root)}>{t('common.retry')}</Button>
        <Button onClick={pickProject}>{t('projects.open')}</Button>
        <Button onClick={() => closeProject(project.root)}>{t('projects.closeTab')}</Button>
      </div>
    </Placeholder>
  )
}
