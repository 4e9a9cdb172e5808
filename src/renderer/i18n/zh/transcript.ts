import type { transcriptEn } from '../en/transcript'
import type { Translated } from '../translated'

export const transcriptZh: Translated<typeof transcriptEn> = {
  row: {
    serverTool: '{{server}} 的“{{tool}}”',
    subagentAsks: '此请求来自子智能体 {{agent}}，其任务：{{task}}',
    quoted: { terminal: '终端', element: '选取的元素' },
  },
  comparison: {
    differs: '差异 {{percent}}%',
    matches: '一致',
    regions_other: '{{count}} 处不同',
    outdated: '此后文件已更改',
    image: '图片 {{number}}',
    pageChanged: '页面有变化',
    design: '设计稿',
    result: '实际效果',
    difference: '差异',
    slider: '在设计稿与实际效果之间滑动',
  },
  unit: { steps_other: '步', minutes_other: '分钟', rounds_other: '轮' },
}
