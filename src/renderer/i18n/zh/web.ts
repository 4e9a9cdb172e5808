import type { Translated } from '../translated'
import type { webEn } from '../en/web'

export const webZh: Translated<typeof webEn> = {
  webSearch: {
    title: '联网搜索',
    service: '服务',
    none: '无',
    own: '智能体使用 {{provider}} 自带的搜索，费用由 {{provider}} 随模型一并收取。',
    howToAdd:
      '智能体还不能联网搜索。请选择 SearXNG 并填写服务器地址，或选择 Brave Search、Tavily 并填写密钥。',
    address: '搜索地址',
    key: '搜索密钥',
    keyStored: '已保存在钥匙串中',
    keyInMemory: '系统没有钥匙串，此密钥只保留到退出为止。',
    save: '使用并测试',
    remove: '移除该服务及其密钥',
    testing: '正在测试…',
    works_other: '可以使用：测试搜索找到 {{count}} 条结果。',
  },
}
