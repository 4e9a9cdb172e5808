import type { settingsEn } from '../en/settings'
import type { Translated } from '../translated'

export const settingsZh: Translated<typeof settingsEn> = {
  settings: {
    title: '设置',
    theme: '主题',
    language: '语言',
    system: '跟随系统',
    light: '浅色',
    dark: '深色',
    en: 'English',
    zh: '简体中文',
  },
  draft: {
    kept: '草稿，尚未保存。',
    outdated: '开始写这份草稿之后，已保存的内容有了变化。',
    keep: '保留我的草稿',
    discard: '放弃草稿',
  },
}
