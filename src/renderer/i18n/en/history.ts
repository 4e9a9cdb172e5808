export const historyEn = {
  find: {
    title: 'Find in this conversation',
    place: '{{place}} of {{total}}',
    none: 'No match',
    earlier: 'Earlier match',
    later: 'Later match',
    close: 'Close the search',
    searching: 'Searching the conversations…',
    inSessions: 'In conversations',
    matches_one: '{{count}} match',
    matches_other: '{{count}} matches',
  },
  history: {
    export: 'Export as Markdown…',
    foreign: 'Continue a copy from CSC or Claude Code',
    damaged:
      'Part of this session’s log is damaged. The rest is shown. Changes recorded in that part cannot be undone.',
    copied:
      'Copied from another program. The original is unchanged, and edits made there cannot be undone here.',
  },
  storage: {
    title: 'Stored data',
    open: 'Show and clear stored data…',
    intro:
      'All data is stored on this computer. Clearing never touches your projects, settings, memory or keys.',
    clear: 'Clear…',
    deleteAll: 'Delete all',
    deleteOld: 'Delete those unused for {{days}} days',
    kept_one: '{{count}} session is in use, and was not deleted.',
    kept_other: '{{count}} sessions are in use, and were not deleted.',
    kind: {
      sessions: 'Sessions',
      undo: 'Undo history',
      snapshots: 'Project snapshots',
      output: 'Command output',
      caches: 'Package caches',
      worktrees: 'Worktrees',
      archives: 'Archived worktrees',
    },
    about: {
      sessions: 'The conversations of all projects, and their images',
      undo: 'Earlier versions of the files that the agent changed',
      snapshots: 'Copies that show what a command changed',
      output: 'Long output, and the steps of subagents',
      caches: 'What package managers downloaded in the sandbox',
      worktrees: 'Archive one from its menu in the sidebar',
      archives: 'Delete one under Archived in the sidebar',
    },
    warning: {
      sessions: 'Sessions of every project are deleted permanently. Those of CSC and Claude Code stay.',
      undo: 'Changes made until now can no longer be undone or shown as diffs.',
      snapshots: 'The next command in each project takes longer, while the snapshots are created again.',
      output: 'Conversations keep the start and end of each output. The rest is deleted permanently.',
      caches: 'Packages are downloaded again when they are next needed.',
    },
  },
}
