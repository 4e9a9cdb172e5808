import {
  Archive,
  BookMarked,
  CircleHelp,
  Columns3,
  Database,
  Download,
  FolderOpen,
  FolderPlus,
  GitBranchPlus,
  GitFork,
  GitMerge,
  Import,
  type LucideIcon,
  PanelLeft,
  PanelRight,
  Pencil,
  Plus,
  Puzzle,
  Redo2,
  Rewind,
  Search,
  Settings,
  Shield,
  SlidersHorizontal,
  SquareTerminal,
  Stethoscope,
  SunMoon,
  Trash2,
  Undo2,
  X,
} from 'lucide-react'
import { useTranslation } from 'react-i18next'
import { newWorktree, runMenuAction } from '../../state/core/actions'
import { setPreferences, useApp } from '../../state/core/app-state'
import { useConversation } from '../../state/session/conversation'
import { openFind } from '../../state/session/find'
import { openMerge } from '../../state/worktrees/merging'
import { setMode } from '../../state/session/mode'
import { isPaneOpen, togglePane, usePanes } from '../../state/core/panes'
import { addSessionFolder } from '../../state/core/permissions'
import { activeProject, isUsable, pickProject } from '../../state/core/projects'
import { openRewind, redo } from '../../state/session/rewind'
import { exportSession, forkSession, useShownSession } from '../../state/session/sessions'
import { goToTerminal } from '../../state/core/terminal'
import { EXTENSION_SECTIONS, openOverlay } from '../../state/core/view'
import { forkIntoWorktree } from '../../state/worktrees/worktree-start'
import {
  askToArchive,
  openComparison,
  useCanMakeWorktree,
  useRivals,
  useWorktree,
} from '../../state/worktrees/worktrees'

interface PaletteCommand {
  label: string
  icon: LucideIcon
  /** The key that does the same with Ctrl/Cmd. */
  key?: string
  run: () => void
}

function useWorktreeCommands(isStarted: boolean): PaletteCommand[] {
  const { t } = useTranslation()
  const session = useShownSession()
  const root = session?.root ?? ''
  const worktree = useWorktree(root)
  const canMake = useCanMakeWorktree(root)
  const hasRivals = useRivals(root).length > 0
  if (!session || !worktree || worktree.isMissing) return []
  const commands: PaletteCommand[] = []
  if (isStarted && canMake)
    commands.push({
      label: t('worktrees.fork'),
      icon: GitBranchPlus,
      run: () => void forkIntoWorktree(session),
    })
  if (hasRivals) commands.push({ label: t('compare.title'), icon: Columns3, run: () => openComparison(root) })
  const { base } = worktree
  for (const goal of base ? (['land', 'update'] as const) : [])
    commands.push({
      label: t(`merge.palette.${goal}`, { base }),
      icon: GitMerge,
      run: () => openMerge(root, goal),
    })
  if (worktree.kind !== 'main')
    commands.push({
      label: t('archive.title', { name: worktree.name }),
      icon: Archive,
      run: () => askToArchive(root),
    })
  return commands
}

/** The commands that can act on what is on screen. */
export function usePaletteCommands(): PaletteCommand[] {
  const { t } = useTranslation()
  const project = useApp(activeProject)
  const theme = useApp((state) => state.preferences.theme)
  const panes = usePanes()
  const started = useConversation(({ transcript }) => transcript.order.length > 0)
  const mode = useConversation(({ state }) => state.mode)
  const modes = useConversation(({ state }) => state.modes)
  const session = useShownSession()
  const worktreeCommands = useWorktreeCommands(started)
  const commands: PaletteCommand[] = []

  if (project && isUsable(project)) {
    commands.push(
      { label: t('sessions.new'), icon: Plus, key: 'N', run: () => runMenuAction('new-session') },
      { label: t('worktrees.new'), icon: GitBranchPlus, key: 'Shift N', run: newWorktree },
    )
    if (session) {
      const { root, sessionId } = session
      if (started)
        commands.push(
          { label: t('rewind.undoLast'), icon: Undo2, run: () => openRewind({ kind: 'turn' }) },
          { label: t('slash.redo'), icon: Redo2, run: () => void redo({ root, sessionId }) },
          { label: t('rewind.title.message'), icon: Rewind, run: () => openRewind() },
          { label: t('find.title'), icon: Search, key: 'F', run: () => openFind(sessionId) },
          { label: t('history.export'), icon: Download, run: () => exportSession({ root, sessionId }) },
          { label: t('palette.fork'), icon: GitFork, run: () => void forkSession({ root, sessionId }) },
        )
      commands.push(
        ...worktreeCommands,
        {
          label: t('sessions.renameTitle'),
          icon: Pencil,
          run: () => openOverlay({ kind: 'rename', sessionId }),
        },
        {
          label: t('sessions.deleteTitle'),
          icon: Trash2,
          run: () => openOverlay({ kind: 'delete', sessionId }),
        },
        { label: t('history.foreign'), icon: Import, run: () => openOverlay({ kind: 'resume' }) },
        { label: t('terminal.goTo'), icon: SquareTerminal, run: goToTerminal },
        { label: t('memory.title'), icon: BookMarked, run: () => openOverlay({ kind: 'memory' }) },
        ...EXTENSION_SECTIONS.map((section) => ({
          label: `${t('extensions.title')}: ${t(`extensions.section.${section}`)}`,
          icon: Puzzle,
          run: () => openOverlay({ kind: 'extensions', section }),
        })),
        { label: t('doctor.title'), icon: Stethoscope, run: () => openOverlay({ kind: 'doctor' }) },
        { label: t('permissions.title'), icon: Shield, run: () => openOverlay({ kind: 'permissions' }) },
        {
          label: t('slash.add-dir'),
          icon: FolderPlus,
          run: () => void addSessionFolder({ root, sessionId }),
        },
      )
      for (const other of modes) {
        if (other === mode) continue
        commands.push({
          label: t('mode.current', { name: t(other === 'auto' ? 'mode.autoPreview' : `mode.name.${other}`) }),
          icon: SlidersHorizontal,
          run: () => void setMode({ root, sessionId }, other),
        })
      }
    }
    for (const [pane, icon, key] of [
      ['sidebar', PanelLeft, 'B'],
      ['panel', PanelRight, 'E'],
    ] as const) {
      const label = t(`frame.${pane}.${isPaneOpen(panes, pane) ? 'hide' : 'show'}`)
      commands.push({ label, icon, key, run: () => togglePane(pane) })
    }
  }

  commands.push({ label: t('projects.open'), icon: FolderOpen, key: 'O', run: pickProject })
  if (project)
    commands.push({
      label: t('projects.close'),
      icon: X,
      key: 'W',
      run: () => runMenuAction('close-project'),
    })
  commands.push({
    label: t('settings.title'),
    icon: Settings,
    key: ',',
    run: () => runMenuAction('settings'),
  })
  commands.push({ label: t('storage.title'), icon: Database, run: () => openOverlay({ kind: 'storage' }) })
  commands.push({ label: t('help.title'), icon: CircleHelp, run: () => openOverlay({ kind: 'help' }) })
  for (const other of ['light', 'dark', 'system'] as const) {
    if (other === theme) continue
    commands.push({
      label: t(`palette.theme.${other}`),
      icon: SunMoon,
      run: () => setPreferences({ theme: other }),
    })
  }
  return commands
}
