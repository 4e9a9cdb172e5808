import '../../ui/menu.css'
import './palette.css'
import { Command } from 'cmdk'
import { Folder } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { shortcutLabel, useApp } from '../../state/core/app-state'
import { isUsable, openProject } from '../../state/core/projects'
import { refOf, showSession, useSessions, useShownSession } from '../../state/session/sessions'
import { closeOverlay, focusComposer } from '../../state/core/view'
import { findWorktree, rootsOf, useWorktrees } from '../../state/worktrees/worktrees'
import { Modal } from '../../ui/Modal'
import { StatusDot, toneOf } from '../../ui/StatusDot'
import { Ago } from '../../ui/Time'
import { ForeignSessions, Hits } from './History'
import { Item } from './Item'
import { usePaletteCommands } from './palette-commands'

/** Ids are left out: a fuzzy match finds almost any short search in a UUID. */
function matchWords(_id: string, search: string, words: string[] = []): number {
  const text = words.join(' ').toLowerCase()
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word))
    ? 1
    : 0
}

/** By root, where its sessions work: their project unless that is on screen, and their worktree. */
function usePlaces(everyProject: boolean): Map<string, string[]> {
  const activeRoot = useApp((state) => state.activeRoot)
  const projects = useApp((state) => state.projects).filter(
    (project) => isUsable(project) && (everyProject || project.root === activeRoot),
  )
  const worktrees = useWorktrees()
  const places = new Map<string, string[]>()
  for (const project of projects) {
    for (const root of rootsOf(worktrees, project)) {
      if (places.has(root) && project.root !== activeRoot) continue
      const worktree = root === project.root ? undefined : findWorktree(worktrees, root)?.name
      places.set(root, [project.root === activeRoot ? '' : project.name, worktree ?? ''].filter(Boolean))
    }
  }
  return places
}

function Sessions({ places }: { places: Map<string, string[]> }): ReactNode {
  const { t } = useTranslation()
  const sessions = Object.values(useSessions((state) => state.byId))
    .filter((summary) => summary.title && places.has(summary.root))
    .sort((a, b) => b.updatedAt - a.updatedAt)
  if (sessions.length === 0) return null

  return (
    <Command.Group heading={t('sessions.title')}>
      {sessions.map((summary) => (
        <Item
          key={summary.id}
          id={summary.id}
          words={[summary.title, ...(places.get(summary.root) ?? [])]}
          run={() => void showSession(refOf(summary))}
        >
          <span className="palette-dot">
            <StatusDot tone={toneOf(summary)} />
          </span>
          <span className="truncate">{summary.title}</span>
          <span className="menu-aside figures truncate">
            {places.get(summary.root)?.map((place) => `${place} · `)}
            <Ago at={summary.updatedAt} />
          </span>
        </Item>
      ))}
    </Command.Group>
  )
}

function Projects(): ReactNode {
  const { t } = useTranslation()
  const open = useApp((state) => state.projects)
  const recent = useApp((state) => state.recent)
  const names = new Map([...open, ...recent].map(({ root, name }) => [root, name]))
  if (names.size === 0) return null
  return (
    <Command.Group heading={t('projects.title')}>
      {[...names].map(([root, name]) => (
        <Item key={root} id={root} words={[name]} run={() => openProject(root)}>
          <Folder size={14} aria-hidden />
          <span className="truncate">{name}</span>
          <span className="menu-aside truncate">{root}</span>
        </Item>
      ))}
    </Command.Group>
  )
}

function Commands(): ReactNode {
  const { t } = useTranslation()
  return (
    <Command.Group heading={t('palette.commands')}>
      {usePaletteCommands().map(({ label, icon: Icon, key, slash = [], run }) => (
        <Item key={label} id={label} words={[label, ...slash]} run={run}>
          <Icon size={14} aria-hidden />
          {label}
          {slash[0] && (
            <code className="menu-aside" aria-hidden>
              {slash[0]}
            </code>
          )}
          {key && (
            <kbd className="menu-aside" aria-hidden>
              {shortcutLabel(key)}
            </kbd>
          )}
        </Item>
      ))}
    </Command.Group>
  )
}

export function Palette({ sessionsOnly }: { sessionsOnly: boolean }): ReactNode {
  const { t } = useTranslation()
  const title = t(sessionsOnly ? 'palette.resume' : 'palette.title')
  const [search, setSearch] = useState('')
  const places = usePlaces(!sessionsOnly)
  const session = useShownSession()
  return (
    <Modal bare title={title} onClose={closeOverlay} onFocusLost={focusComposer}>
      <Command label={title} filter={matchWords} loop vimBindings={false}>
        <Command.Input className="menu-input" placeholder={title} value={search} onValueChange={setSearch} />
        <Command.List className="menu-list" label={t('palette.results')}>
          <Sessions places={places} />
          {sessionsOnly && session && <ForeignSessions root={session.root} />}
          {!sessionsOnly && <Commands />}
          {!sessionsOnly && <Projects />}
          <Hits roots={[...places.keys()]} search={search} />
        </Command.List>
      </Command>
    </Modal>
  )
}
