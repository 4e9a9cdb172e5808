export const settingsEn = {
  settings: {
    title: 'Settings',
    theme: 'Theme',
    language: 'Language',
    system: 'System',
    light: 'Light',
    dark: 'Dark',
    en: 'English',
    zh: '简体中文',
  },
  draft: {
    kept: 'Draft, not saved yet.',
    outdated: 'The saved version has changed since you began this draft.',
    keep: 'Keep my draft',
    discard: 'Discard draft',
  },
}
