import type { costEn } from '../en/cost'

export const costZh: typeof costEn = {
  cost: {
    scope: { session: '本会话', project: '本项目', today: '今天' },
    column: {
      model: '模型',
      requests: '请求数',
      input: '输入',
      cached: '缓存读取',
      written: '缓存写入',
      output: '输出',
      cost: '费用',
    },
    total: '合计',
    none: '还没有请求。',
    otherModels: '早先的辅助请求',
    noPrice: '价格未知',
    unpricedNote: '没有价格的请求未计入合计（+）。在设置中填写价格后，之后的请求会计入。',
    estimatedNote: '~ 表示估算值：回复被中止，或服务器没有统计 token 数。',
    title: '费用',
    detail: '本会话的费用（美元）。点击查看详情',
    reach: { session: '含子智能体', project: '含工作树', today: '所有项目，自零点起' },
    cachedShare: '{{percent}}% 的输入来自缓存',
    inputHint: '既未从缓存读取、也未写入缓存的输入',
    openSettings: '打开设置',
  },
}
