import type { transcriptEn } from '../en/transcript'
import type { Translated } from '../translated'

export const transcriptZh: Translated<typeof transcriptEn> = {
  row: {
    serverTool: '{{server}} 的“{{tool}}”',
    subagentAsks: '此请求来自子智能体 {{agent}}，其任务：{{task}}',
    quoted: { terminal: '终端', element: '选取的元素' },
  },
  unit: { steps_other: '步', minutes_other: '分钟', rounds_other: '轮' },
}
